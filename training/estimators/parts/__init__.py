"""The algorithms that the published methods are built from. `boosted` shares a few."""
