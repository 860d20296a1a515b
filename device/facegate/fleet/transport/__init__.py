"""How sealed messages travel between hub and door: through an MQTT broker, or on a USB stick."""
