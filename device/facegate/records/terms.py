"""The terms of a person's access: their dates, schedule, groups and face exemption."""

from datetime import date
from typing import TypeAlias

from facegate.records.hours.schedules import Schedules
from facegate.records.person import Person, as_text, fold

Term: TypeAlias = tuple[str, str]  # A field, and its value as text. Each group is a term.

LIMITS = ("valid_from", "valid_until", "schedule")  # When one is blank, it limits nothing.


def terms_of(person: Person) -> set[Term]:
    terms = {_limit(person, field) for field in LIMITS}
    terms |= {("groups", group) for group in person.groups}
    return terms | {("face_exempt", "yes")} if person.face_exempt else terms


def gained(before: Person, after: Person, schedules: Schedules) -> set[Term]:
    """The terms of `after` that allow something which `before` does not."""
    wider = {
        "valid_from": (after.valid_from or date.min) < (before.valid_from or date.min),
        "valid_until": (after.valid_until or date.max) > (before.valid_until or date.max),
        "schedule": _adds_hours(before.schedule, after.schedule, schedules),
    }
    return {term for term in terms_of(after) - terms_of(before) if wider.get(term[0], True)}


def _limit(person: Person, field: str) -> Term:
    return field, fold(as_text(person, field))


def _adds_hours(before: str | None, after: str | None, schedules: Schedules) -> bool:
    if before is None or before == after:
        return False
    old, new = schedules.readable(before), schedules.readable(after) if after else None
    return not (old and new and old.includes(new))
