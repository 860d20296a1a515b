"""`facegate invitation`: one-time codes with which members enrol themselves at a door."""

import argparse

from facegate.cli.dispatch import Commands
from facegate.cli.shared import actor, add_actions, note, open_roster, print_json, print_table


def register(commands: Commands) -> None:
    parser = commands.add_parser("invitation", help="let someone enrol themselves at a door")
    actions = add_actions(
        parser,
        ("add", _add, "print a one-time code, in place of any earlier one"),
        ("list", _list, "list those that have not led to an enrolment, or show one person's"),
        ("cancel", _cancel, "cancel someone's code, or an enrolment under way"),
    )
    actions["add"].add_argument("name")
    actions["add"].add_argument(
        "--until", metavar="TIME", help="such as 17:30, 12h or 7d (default: 3d; at most 30d)"
    )
    actions["add"].add_argument(
        "--allow-duplicate",
        action="store_true",
        help="accept a face that looks like someone else's, such as a twin's; this is logged",
    )
    actions["list"].add_argument("name", nargs="?")
    actions["list"].add_argument("--json", action="store_true")
    actions["cancel"].add_argument("name")


def _add(args: argparse.Namespace) -> int:
    from facegate import site_time
    from facegate.formats.moments import parse_end, show_moment
    from facegate.operations import invitations

    with open_roster(args) as roster:
        issued = invitations.issue(
            roster,
            args.name,
            actor=actor(),
            expires=parse_end(args.until, site_time.now()) if args.until else None,
            allow_duplicate=args.allow_duplicate,
        )
        print(issued.code)
        note(f"For {issued.person.name}, until {show_moment(issued.expires)}. Shown only once.")
        note(invitations.INSTRUCTIONS)
        for caveat in invitations.caveats(roster, issued.person):
            note(f"Note: {caveat}.")
    return 0


def _list(args: argparse.Namespace) -> int:
    from facegate.operations import invitations

    with open_roster(args, read_only=True) as roster:
        if args.name:
            found = list(filter(None, [invitations.status(roster, roster.named(args.name))]))
        else:
            found = invitations.listing(roster)
    if args.json:
        print_json(found)
    elif found:
        rows = [(each.name, each.door or "code", each.state, each.message) for each in found]
        print_table(("NAME", "BY", "STATE", ""), rows)
    else:
        print("No invitations: `facegate invitation add NAME` makes one.")
    return 0


def _cancel(args: argparse.Namespace) -> int:
    from facegate.operations import invitations

    with open_roster(args) as roster:
        person = invitations.cancel(roster, roster.named(args.name).id, actor=actor())
    print(f"Cancelled. {person.name}'s invitation enrols nobody.")
    return 0
