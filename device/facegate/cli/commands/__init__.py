"""The commands that `cli.main` lists. Only the module of the one that was asked for is loaded.

The command NAME is the function `NAME_command`. `cli.actions` derives its arguments, and its
docstring ends its help. One that takes `parser` instead adds its own actions or arguments to that.
A module imports numpy and the networks only where it uses them.
"""
