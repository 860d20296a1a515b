"""Writes the files with which Mosquitto serves a site."""
