"""People's faces: enrolling them, the bundle that they are enrolled under, and the gallery."""
