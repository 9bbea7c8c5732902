"""Fits each step of a predictor, on the rows given and no others."""
