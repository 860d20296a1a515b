"""One module for each command, laid out as in `facegate.cli.commands`."""
