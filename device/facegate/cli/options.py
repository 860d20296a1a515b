"""The arguments that give photos and cards, and set a person's details."""

import argparse
from datetime import date
from pathlib import Path
from typing import Annotated

from facegate.cli.actions import CONFIG, add_options, given_options
from facegate.cli.shared import ask_secret, note
from facegate.formats.fields import Option
from facegate.records.person import Details, PlainDetails

_CONSENT = Option("when they agreed to their face being kept (`none` erases the face)", "DATE")


class _Options(PlainDetails, total=False):
    external_id: Annotated[str | None, Option("such as their employee number, or `none`", "ID")]
    consent: Annotated[date | None, _CONSENT]
    pin: Annotated[bool, Option("ask for a PIN, or clear theirs")]


def add_photos_argument(parser: argparse.ArgumentParser) -> None:
    # With nargs="*", argparse would take `NAME --add PHOTO` to have no photos, and then refuse it.
    meaning = "files or folders; without any, the camera"
    photos = parser.add_argument("photos", nargs="+", type=Path, metavar="PHOTO", help=meaning)
    photos.required, photos.default = False, []
    parser.usage = "%(prog)s NAME [PHOTO ...] [options]"


def add_card_options(
    parser: argparse.ArgumentParser, group: "argparse._ArgumentGroup | None" = None
) -> None:
    add = (group or parser).add_argument
    add("--card", action="append", default=[], metavar="NUMBER", help="give them this card")
    add("--present-card", action="store_true", help="give them the next card held to the reader")
    parser.add_argument("--config", type=Path, metavar="FILE", help=CONFIG)


def add_detail_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("details", "DATE is like 2027-01-31, `today` or `none`.")
    add_card_options(parser, group)
    add_options(group, _Options)


def given_cards(args: argparse.Namespace) -> list[str]:
    if not args.present_card:
        return list(args.card)
    from facegate.daemon.temporary import door_session

    with door_session(args.state, args.config) as door:
        note("Hold the card to the reader.")
        return [*args.card, door.read_card()]


def given_details(args: argparse.Namespace) -> Details:
    """The details that the options set. Cards are added to those already held."""
    details: Details = given_options(args, _Options)
    if args.pin is not None:
        details["pin"] = ask_secret("PIN", new=True) if args.pin else None
    if cards := given_cards(args):
        details["add_cards"] = cards
    return details
