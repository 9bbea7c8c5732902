"""Speaks FHIR R4: the routes, and the resources that they read and write."""
