"""`facegate compare`: do two photos show the same person?"""

import argparse
from pathlib import Path

from facegate.cli.dispatch import Commands
from facegate.cli.shared import print_json
from facegate.errors import FaceError, FacegateError


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "compare",
        help="say whether two photos show the same person",
        epilog="Exits with 0 for a match, 1 for no match, and 2 if it could not judge.",
    )
    add = parser.add_argument
    add("photos", type=Path, nargs=2, metavar="PHOTO")
    add("--bundle", type=Path, metavar="FILE", help="(default: the installed one)")
    add("--false-accept-rate", type=float, metavar="RATE", help="(default: the bundle's)")
    add("--json", action="store_true", help="print the result as JSON")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from facegate.api import installed_bundle
    from facegate.matching.bundle import Bundle
    from facegate.matching.calibration import one_in
    from facegate.matching.verifier import Verifier

    try:
        bundle = Bundle.read(args.bundle) if args.bundle else installed_bundle(args.state)
        verifier = Verifier(bundle, false_accept_rate=args.false_accept_rate)
        result = verifier.compare(*args.photos)
    except FacegateError as error:
        if args.json:
            reason = error.reason if isinstance(error, FaceError) else "error"
            print_json({"judged": False, "match": False, "reason": reason, "message": str(error)})
        raise
    if args.json:
        print_json({"judged": True} | vars(result))
    else:
        rate = result.false_accept_rate
        strangers = (
            f"At most {one_in(rate)} pairs of strangers score"
            if rate < 0.5
            else "Strangers often score"
        )
        print(
            f"{'Match' if result else 'No match'}. Score {result.score:.3f}, threshold "
            f"{result.threshold:.3f} for {one_in(verifier.false_accept_rate)} false accepts. "
            f"{strangers} as high."
        )
    return 0 if result else 1
