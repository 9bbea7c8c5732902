"""Turns a file into a header and numbered rows of text, whatever its format."""
