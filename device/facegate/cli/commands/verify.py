"""`facegate verify`: is this that person? It never drives the relay."""

import argparse
from pathlib import Path
from typing import Any

from facegate.cli.actions import CONFIG
from facegate.cli.options import add_photos_argument
from facegate.cli.shared import actor, follow, note, open_roster, print_json
from facegate.errors import FaceError, FacegateError
from facegate.records import Person, Roster

_MATCH, _NO_MATCH, _NOT_JUDGED = 0, 1, 2


def verify_command(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits with 0 for a match, 1 for no match, and 2 if it could not judge."
    parser.add_argument("name")
    add_photos_argument(parser)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--config", type=Path, metavar="FILE", help=CONFIG)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    result: dict[str, Any] = {"name": args.name, "judged": False, "match": False}
    try:
        with open_roster(args) as roster:
            person = roster.named(args.name)
            result["name"] = person.name
            result |= _photos(roster, person, args) if args.photos else _camera(person, args)
    except FacegateError as error:
        if args.json:
            reason = error.reason if isinstance(error, FaceError) else "error"
            print_json(result | {"reason": reason, "message": str(error)})
        raise
    if args.json:
        print_json(result)
    elif result["judged"]:
        print(f"{'Match' if result['match'] else 'No match'}: {person.name}. {result['message']}")
    if not result["judged"]:
        note(f"facegate: could not judge: {result['message']}")
        return _NOT_JUDGED
    return _MATCH if result["match"] else _NO_MATCH


def _photos(roster: Roster, person: Person, args: argparse.Namespace) -> dict[str, Any]:
    from facegate.matching.calibration import one_in
    from facegate.operations import faces
    from facegate.records.faces.enrolment import find_photos

    rate = None
    if args.config:
        from facegate.daemon.config import load_config

        rate = load_config(args.config).face.rate
    result = faces.compare(
        roster,
        person.id,
        find_photos(args.photos),
        actor=actor(),
        false_accept_rate=rate,
        on_left_out=lambda why: note(f"Left out {why}"),
    )
    return result._asdict() | {
        "judged": True,
        "liveness_checked": False,
        "message": f"Score {result.score:.3f}, threshold {result.threshold:.3f} for "
        f"{one_in(result.false_accept_rate)} false accepts. "
        "Identity only: liveness is not checked on photos.",
    }


def _camera(person: Person, args: argparse.Namespace) -> dict[str, Any]:
    from facegate.daemon.temporary import door_session

    with door_session(args.state, args.config) as door:
        outcome = follow(door.check(person.id, actor()))
        liveness = door.status().liveness
    checked = "Identity and liveness were checked." if liveness else "There is no spoof check."
    return {
        "judged": outcome.judged,
        "match": outcome.accepted,
        "reason": outcome.reason,
        "liveness_checked": liveness,
        "message": checked if outcome.accepted else outcome.message,
    }
