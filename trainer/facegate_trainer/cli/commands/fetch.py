"""`facegate-trainer fetch`."""

import argparse

from facegate.cli.dispatch import Commands
from facegate_trainer.cli.options import add_models
from facegate_trainer.networks.sources import fetch


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "fetch", help="download the pretrained networks from their publishers"
    )
    add_models(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    fetch(args.models)
    print(f"The networks are in {args.models}")
    return 0
