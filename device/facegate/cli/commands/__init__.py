"""One module for each command that `cli.main` lists.

For the command NAME, `NAME_command(parser)` adds its arguments: through `cli.actions`, or by hand,
setting `run` to a function that takes the parsed arguments and returns the exit status. Only the
module that was asked for is loaded. It imports numpy and the networks only where it uses them.
"""
