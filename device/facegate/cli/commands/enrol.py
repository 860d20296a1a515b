"""`facegate enrol`: a face, from photos or from the camera."""

import argparse
import signal
import time
from typing import Annotated

from facegate.cli.actions import derive
from facegate.cli.options import add_detail_options, add_photos_argument, given_details
from facegate.cli.shared import follow, note
from facegate.daemon.ipc.control_messages import Gathered
from facegate.errors import FacegateError
from facegate.formats.fields import Option
from facegate.operations import faces
from facegate.records import Person, Roster
from facegate.text import count

_POLL_SECONDS = 0.2
_SYNC_SECONDS = 5.0  # To wait for doors to confirm the new face.


def enrol_command(parser: argparse.ArgumentParser) -> None:
    derive(parser, _enrol)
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
    add_detail_options(parser)
    parser.set_defaults(mode="new")


def _enrol(
    roster: Roster,
    args: argparse.Namespace,
    name: str,
    *,
    actor: str,
    since: int,
    allow_duplicate: faces.AllowDuplicate = False,
    door: Annotated[str, Option("on a hub, use the camera of this paired door")] = "",
) -> None:
    if door:
        _at_door(roster, args, actor)
        return
    from facegate.records.faces.enrolment import find_photos

    photos, details = find_photos(args.photos), given_details(args)
    roster.check_enrolment(name, args.mode, details)
    person, samples, _ = faces.enrol(
        roster,
        name,
        photos or _from_camera(args),
        actor=actor,
        mode=args.mode,
        details=details,
        since=since,
        allow_duplicate=allow_duplicate,
        on_left_out=lambda why: note(f"Left out {why}"),
    )
    source = count(samples, "photo" if photos else "camera frame")
    cards = f", with card {', '.join(person.cards)}" if person.cards else ""
    print(
        f"Added {source} to {person.name}."
        if args.mode == "add"
        else f"Enrolled {person.name} from {source}{cards}."
    )


def _at_door(roster: Roster, args: argparse.Namespace, actor: str) -> None:
    from facegate.operations import invitations
    from facegate.operations.access import AccessCheck, describe

    details = given_details(args)
    if args.photos or set(details) - {"consent"} or details.get("consent", True) is None:
        raise FacegateError(
            "--door takes no photos, and no details but the date of consent",
            "set those first, with `facegate people add` or `facegate people edit`",
        )
    person = invitations.start(
        roster,
        args.name,
        args.door,
        actor=actor,
        mode=args.mode,
        consent=details.get("consent"),
        allow_duplicate=args.allow_duplicate,
    )
    endings = signal.SIGHUP, signal.SIGTERM  # A closed terminal cancels it, as Ctrl-C does.
    before = [signal.signal(each, signal.default_int_handler) for each in endings]
    try:
        person = _follow_door(roster, person)
    except KeyboardInterrupt:
        invitations.cancel(roster, person.id, actor=actor)
        raise
    finally:
        for each, handler in zip(endings, before, strict=True):
            signal.signal(each, handler)
    deadline = time.monotonic() + _SYNC_SECONDS
    while (access := AccessCheck(roster).of(person)).unheard and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    print(f"Enrolled {person.name} at {args.door}. {describe(access)}")


def _follow_door(roster: Roster, invited: Person) -> Person:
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


def _from_camera(args: argparse.Namespace) -> Gathered:
    from facegate.daemon.temporary import door_session

    with door_session(args.state, args.config) as door:
        return follow(door.gather())
