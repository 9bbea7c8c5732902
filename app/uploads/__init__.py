"""Scores uploaded tables, which a child process parses and writes."""
