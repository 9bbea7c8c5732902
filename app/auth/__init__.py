"""Decides who is calling."""
