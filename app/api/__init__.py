"""HTTP routes, errors and middleware."""
