"""`facegate-trainer reproduce`."""

import argparse
from pathlib import Path

from facegate.cli.dispatch import Commands
from facegate.errors import FacegateError
from facegate_trainer.cli.options import add_models


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "reproduce",
        help="test both papers' claims on MUCT and ORL",
        description="Writes claims.md, and a report for each database and paper.",
    )
    parser.add_argument("--muct", type=Path, metavar="DIR", help="such as DIR/000/i000qa-fn.jpg")
    parser.add_argument("--orl", type=Path, metavar="DIR", help="such as DIR/s1/1.pgm")
    parser.add_argument("--eyes", type=Path, metavar="CSV", help="MUCT's own eye positions")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write")
    parser.add_argument(
        "--seed", type=int, default=0, metavar="N", help="another split of the people"
    )
    add_models(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from facegate_trainer.evaluation.papers.reproduction import reproduce
    from facegate_trainer.evaluation.protocols.databases import muct, orl
    from facegate_trainer.evaluation.protocols.labels import with_eyes

    if args.eyes and not args.muct:
        raise FacegateError("--eyes places the eyes in MUCT's photos", "give --muct too")
    databases = {}
    if args.muct:
        photos = muct(args.muct)
        databases["MUCT"] = with_eyes(photos, args.eyes) if args.eyes else photos
    if args.orl:
        databases["ORL"] = orl(args.orl)
    if not databases:
        raise FacegateError("give --muct, --orl or both")
    tables = reproduce(databases, args.models, args.out, args.seed)
    (args.out / "claims.md").write_text(tables, encoding="utf-8")
    print(tables)
    return 0
