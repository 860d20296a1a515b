"""The recognition process: it owns the camera and the networks, and compares faces."""
