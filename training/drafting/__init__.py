"""Drafts a task file from a labelled table."""
