"""`facegate invitation`: one-time codes with which members enrol themselves at a door."""

from argparse import ArgumentParser
from typing import Annotated

from facegate import site_time
from facegate.cli.actions import Actions, Json
from facegate.cli.shared import note, print_json, print_table
from facegate.formats.fields import Option
from facegate.formats.moments import parse_end, show_moment
from facegate.operations import invitations
from facegate.operations.faces import AllowDuplicate
from facegate.records import Roster

_UNTIL = Option("such as 17:30, 12h or 7d (default: 3d; at most 30d)", "TIME")


def invitation_command(parser: ArgumentParser) -> None:
    actions = Actions(parser)
    actions.add("add", _add)
    actions.add("list", _list)
    actions.add("cancel", invitations.cancel)


def _add(
    roster: Roster,
    name: str,
    *,
    actor: str,
    until: Annotated[str, _UNTIL] = "",
    allow_duplicate: AllowDuplicate = False,
) -> None:
    """Print a one-time code, in place of any earlier one."""
    expires = parse_end(until, site_time.now()) if until else None
    issued = invitations.issue(
        roster, name, actor=actor, expires=expires, allow_duplicate=allow_duplicate
    )
    print(issued.code)
    note(f"For {issued.person.name}, until {show_moment(issued.expires)}. Shown only once.")
    note(invitations.INSTRUCTIONS)
    for caveat in invitations.caveats(roster, issued.person):
        note(f"Note: {caveat}.")


def _list(roster: Roster, name: str = "", *, json: Json = False) -> None:
    """List those that have not led to an enrolment, or show one person's."""
    if name:
        found = list(filter(None, [invitations.status(roster, roster.named(name))]))
    else:
        found = invitations.listing(roster)
    if json:
        print_json(found)
    elif found:
        rows = [(each.name, each.door or "code", each.state, each.message) for each in found]
        print_table(("NAME", "BY", "STATE", ""), rows)
    else:
        print("No invitations: `facegate invitation add NAME` makes one.")
