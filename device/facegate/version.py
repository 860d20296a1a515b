"""The release's number, where any layer can import it without importing the public API."""

VERSION = "0.3.0"
