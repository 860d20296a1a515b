"""The kiosk: applications ask whether a person is here, and a screen guides that person."""
