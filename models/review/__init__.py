"""Reasons not to rely on an answer: what they are, when they apply, and their words."""
