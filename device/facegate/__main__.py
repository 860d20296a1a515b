"""`python -m facegate` is the `facegate` command."""

import sys

from facegate.cli.main import program

sys.exit(program())
