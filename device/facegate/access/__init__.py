"""Who may enter when, as a state machine with no I/O. Start with `policy`."""
