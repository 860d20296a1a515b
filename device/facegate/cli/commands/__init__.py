"""One module for each group of commands.

A module's `register(commands)` adds its parsers and sets `run`, which takes the parsed arguments
and returns the exit status. Modules import what they need inside `run`, to keep `--help` quick.
"""
