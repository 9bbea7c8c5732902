"""The model file, and the catalog of shipped and site models."""
