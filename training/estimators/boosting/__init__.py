"""The parts of `boosted`: its thresholds, and the loop that adds its trees."""
