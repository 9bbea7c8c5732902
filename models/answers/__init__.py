"""The one route from checked cases to answers, and an answer as a JSON document."""
