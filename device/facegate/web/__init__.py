"""The console and the kiosk: a third process, which reaches the door only through its socket."""
