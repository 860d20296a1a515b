"""The operations that the commands, the console and the API all call. See `operation`.

Modules here import numpy and the networks only inside functions, so the console stays small.
"""
