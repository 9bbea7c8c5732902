"""The five papers' comparisons, measured again: a module for each over one engine."""
