"""What a running door reads from the vault and keeps in it."""
