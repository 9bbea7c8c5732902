"""How good a model's answers are, for cards and for local validation alike."""
