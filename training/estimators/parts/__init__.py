"""The algorithms that the methods are built from."""
