"""`facegate-trainer build`."""

import argparse
from pathlib import Path

from facegate.cli.dispatch import Commands
from facegate_trainer.cli.options import add_models


def register(commands: Commands) -> None:
    parser = commands.add_parser("build", help="train, quantise and sign a bundle")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="such as site.fgm")
    add_models(parser)
    parser.add_argument("--recipe", default="default", metavar="NAME|FILE")
    parser.add_argument(
        "--photos", type=Path, metavar="DIR", help="people to train on: DIR/<person>/<photo>"
    )
    parser.add_argument(
        "--key", type=Path, metavar="FILE", help="the site's signing key, made on first use"
    )
    parser.add_argument(
        "--no-liveness",
        action="store_true",
        help="leave out the spoof check: photographs will pass",
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from facegate.files import write_atomic
    from facegate.matching.bundle import Bundle
    from facegate.signing import site_key
    from facegate_trainer.building import build
    from facegate_trainer.recipe import load_recipe

    manifest, parts = build(
        load_recipe(args.recipe), args.models, liveness=not args.no_liveness, photos=args.photos
    )
    bundle = Bundle.sign(manifest, parts, site_key(args.key))
    write_atomic(args.out, bundle.data)
    print(f"Wrote {args.out}")
    return 0
