"""`facegate visitors`: passes for visitors, and codes for couriers."""

import argparse
from typing import TYPE_CHECKING

from facegate.cli.dispatch import Commands
from facegate.cli.options import add_card_options, given_cards, given_date
from facegate.cli.shared import (
    actor,
    add_actions,
    add_config_option,
    ask_secret,
    note,
    open_roster,
    print_json,
    print_table,
)

if TYPE_CHECKING:
    from facegate.records import Details, Person, Roster


def register(commands: Commands) -> None:
    parsers = add_actions(
        commands.add_parser("visitors", help="passes for visitors, and codes for couriers"),
        ("list", _list, "list passes and codes"),
        ("add", _add, "give a visitor a pass"),
        ("code", _code, "give a courier a code that works with no card and no face"),
        ("change", _change, "move the start or end of a pass or code"),
        ("end", _end, "end a pass or code now"),
    )
    parsers.pop("list").add_argument("--json", action="store_true", help="print JSON")
    for action, parser in parsers.items():
        parser.add_argument("name")
        if action != "end":
            parser.add_argument(
                "--from", dest="start", metavar="TIME", help="like 09:00 or '2027-01-31 09:00'"
            )
            parser.add_argument(
                "--until", required=True, metavar="TIME", help="a time, or a length such as 2h"
            )
    add = parsers["add"]
    add_card_options(add)
    add.add_argument("--pin", action="store_true", help="ask for a PIN")
    add.add_argument(
        "--face-exempt", action="store_true", help="let them in by card and PIN, with no face"
    )
    add.add_argument("--long-unlock", action="store_true", help="unlock for longer for them")
    add.add_argument("--groups", metavar="A,B", help="their groups (default: visitors)")
    add.add_argument("--consent", metavar="DATE", help="when they agreed to their face being kept")
    add_config_option(add)
    parsers["code"].add_argument(
        "--door",
        action="append",
        default=[],
        metavar="NAME",
        help="a paired door, or `here`; repeat it for several (default: the only door)",
    )
    parsers["code"].add_argument(
        "--uses", type=int, metavar="N", help="in all, shared out among the doors (default: 1 each)"
    )


def _list(args: argparse.Namespace) -> int:
    from facegate.formats.moments import show_moment
    from facegate.operations import visitors

    with open_roster(args) as roster:
        found = visitors.listing(roster)
    if args.json:
        print_json([v.person.summary() | {"state": v.state, "entries": v.entries} for v in found])
    elif found:
        print_table(
            ("NAME", "STATE", "FROM", "UNTIL", "HOLDS"),
            (
                (v.person.name, v.state, *map(show_moment, (v.visit.start, v.visit.end)), v.holds)
                for v in found
            ),
        )
    else:
        print("No visitors: `facegate visitors add` gives one a pass.")
    return 0


def _add(args: argparse.Namespace) -> int:
    from facegate.formats.moments import parse_span
    from facegate.operations import visitors

    with open_roster(args) as roster:
        start, end = parse_span(args.start, args.until)
        details: Details = {
            "name": args.name,
            "cards": given_cards(args),
            "groups": args.groups.split(",") if args.groups else [],
            "face_exempt": args.face_exempt,
            "long_unlock": args.long_unlock,
        }
        if args.pin or args.face_exempt:
            details["pin"] = ask_secret("PIN", new=True)
        if args.consent:
            details["consent"] = given_date(args.consent)
        _report(roster, visitors.add(roster, details, start, end, actor=actor()))
    if not args.face_exempt:
        note("Enrol their face with `facegate enrol`. It is deleted when the pass ends.")
    return 0


def _code(args: argparse.Namespace) -> int:
    from facegate.formats.moments import parse_span
    from facegate.operations import couriers

    with open_roster(args) as roster:
        start, end = parse_span(args.start, args.until)
        issued = couriers.issue(roster, args.name, args.door, args.uses, start, end, actor=actor())
        print(issued.code)
        note(f"{issued.instructions} It is shown only this once.")
        _report(roster, issued.person)
    return 0


def _change(args: argparse.Namespace) -> int:
    from facegate.formats.moments import parse_span
    from facegate.operations import visitors

    with open_roster(args) as roster:
        person = roster.named(args.name)
        earlier = person.visit.start if person.visit else None
        start, end = parse_span(args.start, args.until, earlier)
        _report(roster, visitors.reschedule(roster, person.id, start, end, actor=actor()))
    return 0


def _end(args: argparse.Namespace) -> int:
    from facegate.operations import visitors

    with open_roster(args) as roster:
        _report(roster, visitors.end(roster, roster.named(args.name).id, actor=actor()))
    return 0


def _report(roster: "Roster", person: "Person") -> None:
    from facegate.formats.moments import show_moment
    from facegate.operations.access import AccessCheck
    from facegate.operations.access_text import describe

    assert person.visit
    span = f"{show_moment(person.visit.start)} to {show_moment(person.visit.end)}"
    note(f"{person.name}: {span}. {describe(AccessCheck(roster).of(person))}")
