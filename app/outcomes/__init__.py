"""Outcomes: what turned out to be true of a case, attached to its answer in the trail."""
