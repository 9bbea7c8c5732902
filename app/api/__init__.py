"""The JSON and file routes, their schemas, and Swagger UI."""
