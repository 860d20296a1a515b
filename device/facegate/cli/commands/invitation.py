"""`facegate invitation`: one-time codes with which members enrol themselves at a door."""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from typing import Annotated

from facegate import site_time
from facegate.cli.actions import Actions, Json
from facegate.cli.shared import note, print_json, print_table
from facegate.formats.fields import Option
from facegate.formats.moments import parse_end, show_moment
from facegate.operations import invitations
from facegate.operations.faces import AllowDuplicate
from facegate.records import Roster
from facegate.text import count

_UNTIL = Option("such as 17:30, 12h or 7d (default: 3d; at most 30d)", "TIME")


def invitation_command(parser: ArgumentParser) -> None:
    actions = Actions(parser)
    actions.add("add", _add)
    actions.add("add-many", _add_many)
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
    print(issued.shown)
    note(f"For {issued.person.name}, until {show_moment(issued.expires)}. Shown only once.")
    note(invitations.INSTRUCTIONS)
    for caveat in invitations.caveats(roster, issued.person):
        note(f"Note: {caveat}.")


def _add_many(
    roster: Roster,
    names: Annotated[Sequence[str], Option("by default, every member with no face")] = (),
    *,
    actor: str,
    group: Annotated[str | None, Option("only those in this group", "NAME")] = None,
    until: Annotated[str, _UNTIL] = "",
    renew: Annotated[bool, Option("also replace the codes that still work")] = False,
) -> None:
    """Print a code for each of many people, as CSV."""
    expires = parse_end(until, site_time.now()) if until else None
    batch = invitations.issue_many(
        roster, names or None, actor=actor, group=group, expires=expires, renew=renew
    )
    batch.write_csv(sys.stdout)
    note(f"{count(len(batch.codes), 'code')}, shown only once. Left out: {len(batch.left_out)}.")
    note(invitations.INSTRUCTIONS)


def _list(roster: Roster, name: str = "", *, json: Json = False) -> None:
    """List those that have not led to an enrolment, or show one person's."""
    found = invitations.listing(roster, [roster.named(name).id] if name else roster.store.invited())
    found.sort(key=lambda each: each.expires)
    if json:
        print_json(found)
    elif found:
        rows = [(each.name, each.door or "code", each.state, each.message) for each in found]
        print_table(("NAME", "BY", "STATE", ""), rows)
    else:
        print("No invitations: `facegate invitation add NAME` makes one.")
