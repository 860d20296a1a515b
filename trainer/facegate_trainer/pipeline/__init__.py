"""The two whole jobs of training: building a bundle, and fitting a world model."""
