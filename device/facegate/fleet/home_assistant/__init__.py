"""A door's state, published for Home Assistant. Nothing here can open a door."""
