"""`facegate-trainer world`."""

import argparse
from pathlib import Path

from facegate.cli.dispatch import Commands
from facegate.errors import FacegateError
from facegate_trainer.cli.options import add_models, add_network
from facegate_trainer.networks.sources import default_network


def register(commands: Commands) -> None:
    parser = commands.add_parser("world", help="refit the world model and its thresholds")
    parser.add_argument("photos", type=Path, help="many people's faces: PHOTOS/<person>/<photo>")
    parser.add_argument(
        "--impostors",
        type=Path,
        required=True,
        metavar="DIR",
        help="other people, all at one camera, on whom the thresholds are set",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="such as world.npz")
    parser.add_argument("--recipe", default="default", metavar="NAME|FILE")
    parser.add_argument(
        "--margin",
        type=float,
        default=2.0,
        metavar="TIMES",
        help="aim each threshold at a rate this many times lower (default: %(default)s)",
    )
    add_network(parser)
    add_models(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from facegate.files import write_atomic
    from facegate_trainer.pipeline.world import survey
    from facegate_trainer.recipe import load_recipe

    network = args.network or default_network()
    if args.out.is_dir():
        raise FacegateError(f"{args.out} is a folder", "give --out a file name, such as world.npz")
    args.out.parent.mkdir(parents=True, exist_ok=True)
    surveyed = survey(
        load_recipe(args.recipe), network, args.models, args.photos, args.impostors, args.margin
    )
    write_atomic(args.out, surveyed.to_bytes(), 0o644)
    findings = surveyed.findings
    print(
        f"Wrote {args.out}: {findings.source}, with thresholds from {findings.calibration.source}"
    )
    return 0
