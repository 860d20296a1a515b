"""A door as a device in Home Assistant: its state, its events and, if allowed, its lock."""
