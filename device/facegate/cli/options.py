"""The arguments that give photos, cards and dates, and set a person's details."""

import argparse
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from facegate.cli.shared import add_config_option, ask_secret, note

if TYPE_CHECKING:
    from facegate.records import Details

_DATES = {
    "valid_from": "the first day on which they may enter",
    "valid_until": "the last day on which they may enter",
    "consent": "when they agreed to their face being kept (`none` erases the face)",
}


def add_photos_argument(parser: argparse.ArgumentParser) -> None:
    # With nargs="*", argparse would take `NAME --add PHOTO` to have no photos, and then refuse it.
    meaning = "files or folders; without any, the camera"
    photos = parser.add_argument("photos", nargs="+", type=Path, metavar="PHOTO", help=meaning)
    photos.required, photos.default = False, []
    parser.usage = "%(prog)s NAME [PHOTO ...] [options]"


def add_card_options(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--card", action="append", default=[], metavar="NUMBER", help="give them this card"
    )
    parser.add_argument(
        "--present-card", action="store_true", help="give them the next card held to the reader"
    )


def add_detail_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("details", "DATE is like 2027-01-31, `today` or `none`.")
    group.add_argument(
        "--external-id", metavar="ID", help="such as their employee number, or `none`"
    )
    add_card_options(group)
    group.add_argument(
        "--pin", action=argparse.BooleanOptionalAction, help="ask for a PIN, or clear theirs"
    )
    for field, meaning in _DATES.items():
        group.add_argument(f"--{field.replace('_', '-')}", metavar="DATE", help=meaning)
    group.add_argument("--schedule", metavar="NAME", help="their hours, or `none` for any time")
    group.add_argument("--groups", metavar="A,B", help="all of their groups, or `none`")
    group.add_argument(
        "--every-door",
        action=argparse.BooleanOptionalAction,
        help="let them use every door at any time, whatever their groups",
    )
    group.add_argument(
        "--face-exempt",
        action=argparse.BooleanOptionalAction,
        help="let them in with no face check",
    )
    group.add_argument(
        "--long-unlock", action=argparse.BooleanOptionalAction, help="unlock for longer for them"
    )
    add_config_option(parser)


def given_cards(args: argparse.Namespace) -> list[str]:
    if not args.present_card:
        return list(args.card)
    from facegate.daemon.temporary import door_session

    with door_session(args.state, args.config) as door:
        note("Hold the card to the reader.")
        return [*args.card, door.read_card()]


def given_details(args: argparse.Namespace) -> "Details":
    """The details that the options set. Cards are added to those already held."""
    details: dict[str, Any] = {}
    for field in _DATES:
        if (text := getattr(args, field)) is not None:
            details[field] = None if is_none(text) else given_date(text)
    for field in ("external_id", "schedule"):
        if (text := getattr(args, field)) is not None:
            details[field] = None if is_none(text) else text
    if args.groups is not None:
        details["groups"] = [] if is_none(args.groups) else args.groups.split(",")
    for field in ("face_exempt", "long_unlock", "every_door"):
        if getattr(args, field) is not None:
            details[field] = getattr(args, field)
    if args.pin is not None:
        details["pin"] = ask_secret("PIN", new=True) if args.pin else None
    if cards := given_cards(args):
        details["add_cards"] = cards
    return cast("Details", details)


def given_date(text: str) -> date:
    from facegate.formats.dates import parse_date, today

    return today() if text.lower() == "today" else parse_date(text)


def is_none(text: str) -> bool:
    return text.lower() == "none"
