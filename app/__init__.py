"""Serving: HTTP, the command line and the audit trail."""
