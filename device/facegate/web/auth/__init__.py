"""Who may use the console: administrators, their passwords and sessions, and limits on guessing."""
