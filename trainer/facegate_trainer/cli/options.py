"""Options that several of the trainer's commands take."""

import argparse
from pathlib import Path

from facegate_trainer.networks.sources import EMBEDDERS, default_models


def add_models(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--models",
        type=Path,
        default=default_models(),
        metavar="DIR",
        help="the folder of pretrained networks (default: %(default)s)",
    )


def add_network(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--network",
        type=str.lower,
        choices=list(EMBEDDERS),
        help="the main face network (default: standard, with small for clear frames)",
    )
