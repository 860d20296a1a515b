"""Entry point of `facegate-trainer`."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pkgutil import iter_modules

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
    parsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}").register(parsers)
    return dispatch(parser, argv)
