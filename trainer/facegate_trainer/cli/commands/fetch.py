"""`facegate-trainer fetch`."""

import argparse

from facegate.cli.dispatch import Commands
from facegate_trainer.cli.options import add_models, add_network
from facegate_trainer.networks.sources import default_network, fetch, needed


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "fetch", help="download the pretrained networks from their publishers"
    )
    add_network(parser)
    add_models(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    fetch(args.models, needed(args.network or default_network(), quick=True))
    print(f"The networks are in {args.models}")
    return 0
