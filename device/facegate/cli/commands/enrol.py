"""`facegate enrol`: a face, from photos or from the camera."""

import argparse
from typing import TYPE_CHECKING

from facegate.cli.dispatch import Commands
from facegate.cli.options import add_detail_options, add_photos_argument, given_details
from facegate.cli.shared import actor, follow, note, open_roster
from facegate.text import count

if TYPE_CHECKING:
    from facegate.daemon.ipc.control_messages import Gathered


def register(commands: Commands) -> None:
    parser = commands.add_parser("enrol", help="enrol a face, from photos or the camera")
    parser.add_argument("name")
    add_photos_argument(parser)
    modes = parser.add_mutually_exclusive_group()
    for mode, meaning in (("add", "add to"), ("replace", "replace")):
        modes.add_argument(
            f"--{mode}",
            action="store_const",
            dest="mode",
            const=mode,
            help=f"{meaning} the face that is enrolled under this name",
        )
    parser.add_argument(
        "--allow-duplicate",
        action="store_true",
        help="enrol a face that looks like someone else's, such as a twin's; this is logged",
    )
    add_detail_options(parser)
    parser.set_defaults(run=run, mode="new")


def run(args: argparse.Namespace) -> int:
    from facegate.admin import faces
    from facegate.people.enrolment import find_photos

    with open_roster(args) as roster:
        since = roster.revision
        photos, details = find_photos(args.photos), given_details(args)
        roster.check_enrolment(args.name, args.mode, details)
        person, samples, _ = faces.enrol(
            roster,
            args.name,
            photos or _from_camera(args),
            actor=actor(),
            mode=args.mode,
            details=details,
            since=since,
            allow_duplicate=args.allow_duplicate,
            on_left_out=lambda why: note(f"Left out {why}"),
        )
    source = count(samples, "photo" if photos else "camera frame")
    cards = f", with card {', '.join(person.cards)}" if person.cards else ""
    print(
        f"Added {source} to {person.name}."
        if args.mode == "add"
        else f"Enrolled {person.name} from {source}{cards}."
    )
    return 0


def _from_camera(args: argparse.Namespace) -> "Gathered":
    from facegate.daemon.temporary import door_session

    with door_session(args.state, args.config) as door:
        return follow(door.gather())
