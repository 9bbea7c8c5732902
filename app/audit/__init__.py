"""The audit trail and the keys, in SQLite or PostgreSQL."""
