"""Reasons about a patient's results, whatever format they came in: sides, dates, units, codes."""
