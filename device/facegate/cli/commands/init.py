"""`facegate init`: set up a state folder with its keys and its first bundle."""

import argparse
from pathlib import Path

from facegate.cli.dispatch import Commands
from facegate.cli.shared import actor, note


def register(commands: Commands) -> None:
    parser = commands.add_parser("init", help="set up the state folder with a bundle")
    parser.add_argument("bundle", type=Path, help="a bundle from `facegate-trainer build`")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from facegate.matching.bundle import Bundle
    from facegate.operations import bundles
    from facegate.signing import fingerprint

    bundle = Bundle.read(args.bundle)
    bundles.set_up(args.state, bundle, actor=actor())
    print(f"Set up {args.state}. It trusts bundles signed by {fingerprint(bundle.signer)}.")
    if not bundle.liveness:
        note("This bundle has no spoof check: a photograph of a member passes it.")
    print("Next: facegate enrol NAME PHOTO... --card NUMBER")
    return 0
