"""Reads FHIR resources into the findings of a chart."""
