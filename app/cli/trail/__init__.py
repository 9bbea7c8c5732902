"""The commands that read and write the audit trail."""
