"""Decides which column holds what, and asks where that is in doubt."""
