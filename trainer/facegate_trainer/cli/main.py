"""Entry point of `facegate-trainer`."""

import argparse
import sys
from collections.abc import Sequence
from importlib.util import find_spec

from facegate.cli.dispatch import dispatch
from facegate_trainer.cli import commands


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="facegate-trainer", description="Build and evaluate facegate bundles."
    )
    if find_spec("litert_quantizer") is None:
        from facegate.extras import install_command

        print(
            f"{parser.prog}: the trainer's libraries are missing. "
            f"Run: {install_command('trainer')}",
            file=sys.stderr,
        )
        return 2
    return dispatch(parser, commands, argv)
