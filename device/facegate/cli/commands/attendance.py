"""`facegate attendance` and `facegate roll-call`: who was here, and who probably still is."""

import sys
from datetime import date
from typing import Annotated

from facegate.cli.actions import Json
from facegate.cli.shared import note, print_json, print_table
from facegate.formats.dates import midnight
from facegate.formats.fields import Option
from facegate.operations.reports import attendance
from facegate.records import Roster


def attendance_command(
    roster: Roster,
    *,
    first: Annotated[date, Option("the first day, or `today`", "DATE", "--since")],
    until: Annotated[date | None, Option("the last day (default: today)", "DATE")] = None,
    person: Annotated[str, Option("only those with this name or external ID", "NAME")] = "",
    csv: Annotated[bool, Option("print CSV")] = False,
    actor: str,
) -> None:
    """A night shift counts for the day on which it began."""
    period = attendance.Period(first, until, person)
    if csv:
        attendance.export(roster, sys.stdout, period, actor=actor)
    else:
        rows = (
            (d.date, d.person, d.external_id or "", d.first[11:16], _last(d), f"{d.hours:.2f}")
            for d in attendance.attendance(roster, period, actor=actor).days
        )
        print_table(("DATE", "PERSON", "EXTERNAL ID", "FIRST", "LAST", "HOURS"), rows)
    for gap in attendance.gaps(roster, midnight(first)):
        note(gap)


def _last(day: attendance.Day) -> str:
    return day.last[11:16] + " next day" * (day.last[:10] != day.date) + ", left" * day.left


def roll_call_command(roster: Roster, *, json: Json = False, actor: str) -> None:
    call = attendance.roll_call(roster, actor=actor)
    if json:
        print_json(call)
    else:
        rows = (
            (p.person, p.external_id or "", p.time[:16].replace("T", " "), p.door)
            for p in call.inside
        )
        print_table(("PROBABLY INSIDE", "EXTERNAL ID", "LAST SEEN", "AT"), rows)
        print("", *call.gaps, sep="\n")
