"""Logs and metrics. Neither ever holds a patient's value."""
