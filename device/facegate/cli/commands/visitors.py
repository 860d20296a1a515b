"""`facegate visitors`: passes for visitors, and codes for couriers."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from datetime import date
from typing import Annotated

from facegate.cli.actions import Actions, Json
from facegate.cli.options import add_card_options, given_cards
from facegate.cli.shared import ask_secret, note, print_json, print_table
from facegate.formats.fields import Option
from facegate.formats.moments import parse_span, show_moment
from facegate.operations import visitors
from facegate.records import Details, Person, Roster
from facegate.records.person import Visit

Start = Annotated[str | None, Option("like 09:00 or '2027-01-31 09:00'", "TIME", flag="--from")]
Until = Annotated[str, Option("a time, or a length such as 2h", "TIME")]
_DOOR = "a paired door, or `here`; repeat it for several (default: the only door)"
_USES = "in all, shared out among the doors (default: 1 each)"


def visitors_command(parser: ArgumentParser) -> None:
    actions = Actions(parser)
    actions.add("list", _list)
    add_card_options(actions.add("add", _add))
    add_card_options(actions.add("change", _change))
    actions.add("code", _code)
    actions.add("end", visitors.end, then=_report)


def _list(roster: Roster, *, json: Json = False) -> None:
    """List passes and codes."""
    found = visitors.listing(roster)
    if json:
        print_json([v.person.summary() | {"state": v.state, "entries": v.entries} for v in found])
    elif found:
        rows = ((v.person.name, v.state, *_times(v.visit), v.holds) for v in found)
        print_table(("NAME", "STATE", "FROM", "UNTIL", "HOLDS"), rows)
    else:
        print("No visitors: `facegate visitors add` gives one a pass.")


def _add(
    roster: Roster,
    name: str,
    *,
    args: Namespace,
    actor: str,
    start: Start = None,
    until: Until,
    pin: Annotated[bool, Option("ask for a PIN")] = False,
    face_exempt: Annotated[bool, Option("let them in by card and PIN, with no face")] = False,
    long_unlock: Annotated[bool, Option("unlock for longer for them")] = False,
    groups: Annotated[Sequence[str], Option("their groups (default: visitors)", "A,B")] = (),
    consent: Annotated[date | None, Option("when they agreed to a face being kept", "DATE")] = None,
) -> None:
    """Give a visitor a pass."""
    span = parse_span(start, until)
    details = Details(name=name, cards=given_cards(args), groups=groups)
    details |= {"face_exempt": face_exempt, "long_unlock": long_unlock}
    if pin or face_exempt:
        details["pin"] = ask_secret("PIN", new=True)
    if consent:
        details["consent"] = consent
    _report(roster, visitors.add(roster, details, *span, actor=actor))
    if not face_exempt:
        note("Enrol their face with `facegate enrol`. It is deleted when the pass ends.")


def _code(
    roster: Roster,
    name: str,
    *,
    actor: str,
    start: Start = None,
    until: Until,
    door: Annotated[Sequence[str], Option(_DOOR, "NAME", repeated=True)] = (),
    uses: Annotated[int | None, Option(_USES, "N")] = None,
) -> None:
    """Give a courier a code that works with no card and no face."""
    issued = visitors.issue_code(roster, name, door, uses, *parse_span(start, until), actor=actor)
    print(issued.code)
    note(f"{issued.instructions} It is shown only this once.")
    _report(roster, issued.person)


def _change(
    roster: Roster,
    person_id: str,
    *,
    args: Namespace,
    actor: str,
    start: Start = None,
    until: Until = "",
) -> None:
    """Move the start or end of a pass or code, or give a pass another card."""
    visit = roster.require(person_id).visit
    begins, ends = parse_span(start, until or "1m", visit.start if visit else None)
    span, cards = (begins, ends if until else None), given_cards(args) or None
    _report(roster, visitors.reschedule(roster, person_id, *span, cards=cards, actor=actor))


def _report(roster: Roster, person: Person) -> None:
    from facegate.operations.access import AccessCheck, describe

    assert person.visit
    span = (
        "cancelled before it began" if person.visit.cancelled else " to ".join(_times(person.visit))
    )
    note(f"{person.name}: {span}. {describe(AccessCheck(roster).of(person))}")


def _times(visit: Visit) -> tuple[str, str]:
    return show_moment(visit.start), "cancelled" if visit.cancelled else show_moment(visit.end)
