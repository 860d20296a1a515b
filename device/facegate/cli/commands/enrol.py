"""`facegate enrol`: a face, from photos or from the camera."""

import argparse
from typing import TYPE_CHECKING

from facegate.cli.dispatch import Commands
from facegate.cli.options import add_detail_options, add_photos_argument, given_details
from facegate.cli.shared import actor, count, follow, note, open_roster
from facegate.errors import BundleError

if TYPE_CHECKING:
    from facegate.matching.sample import Sample
    from facegate.matching.verifier import Verifier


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
    from facegate.people.enrolment import Enroller, find_photos, sample_photos

    with open_roster(args) as roster:
        photos, enroller = find_photos(args.photos), Enroller(roster)
        known = roster.by_name(args.name)
        details = given_details(args, known.cards if known else ())
        roster.check_enrolment(args.name, args.mode, details)
        if photos:
            shots = sample_photos(enroller.verifier, photos, to_enrol=True)
            for problem in shots.skipped:
                note(f"Left out {problem}")
            samples, labels = shots.samples, shots.labels
        else:
            samples, labels = _from_camera(args, enroller.verifier), None
        person = enroller.enrol(
            args.name,
            samples,
            actor=actor(),
            labels=labels,
            mode=args.mode,
            details=details,
            allow_duplicate=args.allow_duplicate,
        )
    source = count(len(samples), "photo" if photos else "camera frame")
    cards = f", with card {', '.join(person.cards)}" if person.cards else ""
    print(
        f"Added {source} to {person.name}."
        if args.mode == "add"
        else f"Enrolled {person.name} from {source}{cards}."
    )
    return 0


def _from_camera(args: argparse.Namespace, verifier: "Verifier") -> list["Sample"]:
    from facegate.daemon.temporary import door_session

    with door_session(args.state, args.config) as door:
        gathered = follow(door.gather())
    if gathered.bundle != verifier.bundle.id:
        raise BundleError("the door is changing to another bundle", "enrol again in a moment")
    return [verifier.restore_sample(sample) for sample in gathered.samples]
