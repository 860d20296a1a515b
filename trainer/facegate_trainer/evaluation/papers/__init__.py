"""The two papers' experiments, repeated and set beside their published tables."""
