"""Measures a new model on held-out patients."""
