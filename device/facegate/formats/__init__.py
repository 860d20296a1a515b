"""What people type and save: dates, times, CSV, workbooks and TOML."""
