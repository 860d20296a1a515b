"""Backing up and restoring a state folder, and repairing damaged records."""
