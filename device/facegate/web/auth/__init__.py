"""Signing in to the console: sessions, and limits on guessing."""
