"""Each module turns photos, or a list of them, into an `Experiment`."""
