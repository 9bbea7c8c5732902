"""Describes the API: the OpenAPI document, its examples, and Swagger UI."""
