"""Turns the text of cells into numbers, categories, classes, dates and ids."""
