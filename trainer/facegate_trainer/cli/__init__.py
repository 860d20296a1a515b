"""The `facegate-trainer` command."""
