"""Measures published comparisons again: one engine, and a module for each paper."""
