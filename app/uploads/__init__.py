"""Parses uploaded tables in a child process."""
