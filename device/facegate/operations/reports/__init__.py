"""Exports and summaries that are read from the log and the roster."""
