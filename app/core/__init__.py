"""Answers cases and records them, whichever protocol they came by."""
