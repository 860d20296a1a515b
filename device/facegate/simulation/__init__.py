"""Runs the real door and recognition code on a scripted scenario, with simulated hardware."""
