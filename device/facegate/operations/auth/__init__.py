"""Who may use the console and the APIs: administrators, API tokens and kiosk applications."""
