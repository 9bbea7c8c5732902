"""Validates and recalibrates a served model on a site's own patients."""
