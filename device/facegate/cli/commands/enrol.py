"""`facegate enrol`: a face, from photos or from the camera."""

import argparse
import time
from typing import TYPE_CHECKING

from facegate.cli.dispatch import Commands
from facegate.cli.options import add_detail_options, add_photos_argument, given_details
from facegate.cli.shared import actor, follow, note, open_roster
from facegate.errors import FacegateError
from facegate.text import count

if TYPE_CHECKING:
    from facegate.daemon.ipc.control_messages import Gathered
    from facegate.records import Person, Roster

_POLL_SECONDS = 0.2
_SYNC_SECONDS = 5.0  # To wait for doors to confirm the new face.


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
    parser.add_argument("--door", help="on a hub, use the camera of this paired door")
    add_detail_options(parser)
    parser.set_defaults(run=run, mode="new")


def run(args: argparse.Namespace) -> int:
    if args.door:
        return _at_door(args)
    from facegate.operations import faces
    from facegate.records.faces.enrolment import find_photos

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


def _at_door(args: argparse.Namespace) -> int:
    from facegate.operations import invitations
    from facegate.operations.access import AccessCheck
    from facegate.operations.access_text import describe

    details = given_details(args)
    if args.photos or set(details) - {"consent"} or details.get("consent", True) is None:
        raise FacegateError(
            "--door takes no photos, and no details but the date of consent",
            "set those first, with `facegate people add` or `facegate people set`",
        )
    with open_roster(args) as roster:
        person = invitations.start(
            roster,
            args.name,
            args.door,
            actor=actor(),
            mode=args.mode,
            consent=details.get("consent"),
            allow_duplicate=args.allow_duplicate,
        )
        try:
            person = _follow_door(roster, person)
        except KeyboardInterrupt:
            invitations.cancel(roster, person.id, actor=actor())
            raise
        deadline = time.monotonic() + _SYNC_SECONDS
        while (access := AccessCheck(roster).of(person)).unheard and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
    print(f"Enrolled {person.name} at {args.door}. {describe(access)}")
    return 0


def _follow_door(roster: "Roster", invited: "Person") -> "Person":
    """Print the door's progress until they are enrolled, or else raise why they are not."""
    from facegate.operations.invitations import status

    shown, ours = "", invited.invitation and invited.invitation.id
    while True:
        person = roster.require(invited.id)
        now = status(roster, person)
        if not (now and person.invitation and person.invitation.id == ours):
            raise FacegateError("another invitation has taken this one's place")
        if now.state == "enrolled":
            return person
        if now.state == "ended":
            raise FacegateError(f"{person.name} was not enrolled: {now.message}")
        if now.message != shown:
            note(shown := now.message)
        time.sleep(_POLL_SECONDS)


def _from_camera(args: argparse.Namespace) -> "Gathered":
    from facegate.daemon.temporary import door_session

    with door_session(args.state, args.config) as door:
        return follow(door.gather())
