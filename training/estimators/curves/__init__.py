"""The parts of `additive`: where its curves bend, and the regression that fits them."""
