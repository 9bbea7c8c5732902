"""Measures each of the five papers' comparisons again, in a module of its own."""
