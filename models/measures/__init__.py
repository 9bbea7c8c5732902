"""How good answers were, for cards, local validation and monitoring alike. NumPy only."""
