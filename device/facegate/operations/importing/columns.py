"""What a spreadsheet's headings and statuses mean, and the site's answers about those that are new.

A column is never judged by what it holds: its heading is known or harmless, or the user is asked.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from msgspec import Struct

from facegate.errors import Remedy
from facegate.formats.csv_io import by_heading, fold_heading
from facegate.operations.operation import operation
from facegate.operations.roles import MANAGER
from facegate.records import PeopleError, Roster
from facegate.records.person import COLUMNS
from facegate.records.table import Restore, Single

IGNORE = "ignore"
MAX_COLUMNS = 500


def _each(firsts: str, seconds: str) -> tuple[str, ...]:
    return tuple(f"{a} {b}" for a in firsts.split(",") for b in seconds.split(","))


# Each field's other headings. Letter case, spaces and punctuation do not count.
FIELDS: dict[str, tuple[str, ...]] = {
    "name": ("person", "cardholder", *_each("full,display,employee,staff,cardholder", "name")),
    "first_name": ("forename", "forenames", *_each("first,given,legal first", "name,names")),
    "last_name": ("surname", *_each("last,family,legal last", "name")),
    "external_id": _each(
        "external,employee,emp,staff,personnel,payroll,worker,student,member", "id,number,no,nr,num"
    ),
    "card": ("cards", *_each("card,access card,badge,fob,key fob", ",number,no,num,id,uid,1,2,3")),
    "facility_code": ("facility", "fc", "site code"),
    "photos": _each("photo,picture,image", ",s,file,filename,path"),
    "valid_from": (
        *("from", "start", "starts", "first day"),
        *_each("from,start,starting,hire,joining,activation", "date"),
    ),
    "valid_until": (
        *("until", "to", "valid to", "end", "ends", "last day", "expires", "expiry", "expiration"),
        *_each("to,end,expiry,expiration,leaving,termination,deactivation", "date"),
        *_each("contract", "end,end date"),
    ),
    "schedule": (),
    "groups": ("group", "access group", "access groups"),
    "consent": ("consent date",),
    "suspended": ("disabled", "inactive", "blocked"),
    "active": ("enabled", "is active"),
    "status": _each("employee,employment,account,assignment,position", "status"),
}
FIELDS |= {field: () for field in COLUMNS if field not in FIELDS}
NAMING = frozenset({"name", "last_name", "external_id"})  # A file needs one of these.
YES_OR_NO = dict.fromkeys(("yes", "y", "true", "1", "x"), True) | dict.fromkeys(
    ("no", "n", "false", "0"), False
)
STATUS_FIELDS = ("status", "active", "suspended")
# What a status may be said to mean, and whether that suspends. None says nothing either way.
MEANINGS = {"active": False, "suspended": True, IGNORE: None}
BLANK_STATUS = "blank"

_STATUSES = dict.fromkeys(("active", "enabled", "current", "employed", "valid"), False) | (
    dict.fromkeys(("inactive", "disabled", "suspended", "blocked", "deactivated", "expired"), True)
    | dict.fromkeys(("terminated", "left", "leaver", "former", "resigned", "retired"), True)
)
_KNOWN_STATUSES: dict[str, Mapping[str, bool | None]] = {
    "status": _STATUSES,
    "active": {word: not yes for word, yes in YES_OR_NO.items()},
    "suspended": YES_OR_NO | {"none": False, BLANK_STATUS: None},
}
_HARMLESS = (*_each("email,work email", ",address"), *_each("phone,telephone,mobile", ",number"))
_KNOWN = by_heading(FIELDS | {IGNORE: _HARMLESS})
_REPEATABLE = ("card", "groups", "valid_from", "valid_until", *STATUS_FIELDS, IGNORE)
_REMARK = re.compile(r"\[[^][]*]")  # As in "First Name [Required]".
_MAP_STATUS = 'say what each status means, with --status "STATUS=active", =suspended or =ignore'
_LETTERED = re.compile(r"\(column [a-z]+\)$", re.IGNORECASE)
_EXAMPLES = 3
_MAX_STATUSES = 50


class Answers(Struct, frozen=True):
    """What the user has said: a field for each heading, and a meaning for each status.

    A status is named as `HEADING: STATUS`, since "ja" means one thing under "Aktiv" and the
    opposite under "Gesperrt".
    """

    columns: dict[str, str] = {}
    statuses: dict[str, str] = {}
    # Whether newcomers need no longer be asked about. Release 0.1.0 kept nothing of whom it erased.
    erasures_known: bool = False

    def __or__(self, later: "Answers") -> "Answers":
        return Answers(
            _without(self.columns, later.columns) | later.columns,
            _without(self.statuses, later.statuses) | later.statuses,
            self.erasures_known or later.erasures_known,
        )


ANSWERS = Single("import-answer", "answers", Answers, Restore.PRESENT)


class Column(NamedTuple):
    """One column of an imported file.

    `field` is None for one that is not read. `doubt` says why the user must choose. `statuses` has
    the meaning of each status that is the user's to explain, or "" if they have yet to.
    """

    heading: str
    field: str | None
    examples: list[str]
    doubt: str
    statuses: dict[str, str]

    def suspends(self, status: str) -> bool | None:
        if status in self.statuses:
            return MEANINGS[self.statuses[status]]
        return _KNOWN_STATUSES[self.field or ""][status]


class ColumnsError(PeopleError):
    """Nothing was imported, because some `columns` have a doubt or a status with no meaning."""

    def __init__(self, columns: list[Column]) -> None:
        self.columns = columns
        doubts = [f"the column {c.heading!r} {c.doubt}" for c in columns if c.doubt]
        statuses = [
            f"the status {status!r} under {column.heading!r} is new"
            for column in columns
            for status, meaning in column.statuses.items()
            if not meaning
        ]
        remedies = [Remedy.MAP_COLUMN] * bool(doubts) + [_MAP_STATUS] * bool(statuses)
        super().__init__(
            f"nothing was imported: {'; '.join(doubts + statuses)}", "; ".join(remedies)
        )
        self.args = (columns,)  # What pickle passes to this constructor.


class Headings:
    """Gives a file's columns their meanings. `given` are the answers that came with the file."""

    def __init__(self, given: Answers, remembered: Answers) -> None:
        self._given = given = _checked(given)
        both = remembered | given
        self._fields = {_key(heading): field for heading, field in both.columns.items()}
        self._meanings = {status.lower(): meaning for status, meaning in both.statuses.items()}

    def field(self, heading: str) -> str | None:
        """A field, or `IGNORE`, or None for a heading that is new."""
        return self._fields.get(_key(heading)) or _built_in(heading)

    def rank(self, cells: list[str]) -> int:
        """How well a row would do as the header."""
        fields = {self.field(cell) for cell in cells[:MAX_COLUMNS] if cell} - {None, IGNORE}
        return len(fields) + bool(fields & NAMING)

    def columns(self, headings: list[str], values: list[Collection[str]]) -> list[Column]:
        """The columns, given the values of each. ColumnsError if the user must explain any."""
        for heading in _without(self._given.columns, headings):
            raise PeopleError(f"the file has no column {heading!r}", "check its heading")
        fields = [self.field(heading) for heading in headings]
        counts = Counter(field for field, seen in zip(fields, values, strict=True) if seen)
        columns = []
        for heading, field, seen in zip(headings, fields, values, strict=True):
            doubt = "is new" if seen and not field else ""
            if seen and field and field not in _REPEATABLE and counts[field] > 1:
                doubt = f"is one of {counts[field]} that could be `{field}`"
            statuses = self._statuses(heading, field, seen) if field in STATUS_FIELDS else {}
            examples = [value[:40] for value in list(seen)[:_EXAMPLES]]
            read = None if field == IGNORE else field
            columns.append(Column(heading, read, examples, doubt, statuses))
        for status in map(str.lower, self._given.statuses):
            if len(under := [c.heading for c in columns if status in c.statuses]) > 1:
                cause = f"the status {status!r} is under {' and '.join(map(repr, under))}"
                raise PeopleError(cause, f"explain each, as in '{under[0]}: {status}=active'")
        if any(column.doubt or "" in column.statuses.values() for column in columns):
            raise ColumnsError(columns)
        return columns

    def to_remember(self, columns: list[Column]) -> Answers:
        """The answers to keep. One about a known heading, or a mere letter, is for one file."""
        given = self._given.columns.items()
        return Answers(
            {h: field for h, field in given if not (_built_in(h) or _LETTERED.search(h))},
            {f"{c.heading}: {s}": meaning for c in columns for s, meaning in c.statuses.items()},
        )

    def _statuses(self, heading: str, field: str, seen: Collection[str]) -> dict[str, str]:
        if len(seen) > _MAX_STATUSES:
            cause = f"the column {heading!r} has over {_MAX_STATUSES} different statuses"
            raise PeopleError(cause, Remedy.MAP_COLUMN)
        # An answer that names no heading came with this file, so it overrules a remembered one.
        meanings, known = self._meanings, _KNOWN_STATUSES[field]
        asked = {s: meanings.get(s) or meanings.get(f"{heading.lower()}: {s}", "") for s in seen}
        return {
            status: meaning for status, meaning in asked.items() if meaning or status not in known
        }


def remembered(roster: Roster) -> Answers:
    """The site's answers. If the record is damaged, the questions are asked again."""
    return ANSWERS(roster).readable() or Answers()


@operation("people.import_answers", MANAGER)
def remember(
    roster: Roster, given: Answers, *, forget: Collection[str] = (), actor: str
) -> Answers:
    """Add to or change the site's answers, and forget those about some headings and statuses."""
    before = remembered(roster)
    for name in _without(dict.fromkeys(forget, ""), [*before.columns, *before.statuses]):
        raise PeopleError(f"no answer about {name!r} is remembered", "check its spelling")
    for status in given.statuses:
        if ": " not in status:
            raise PeopleError(f"{status!r} names no column", f"write it like 'Status: {status}'")
    kept = (_without(answers, forget) for answers in (before.columns, before.statuses))
    after = Answers(next(kept), next(kept), before.erasures_known) | _checked(given)
    if after != before:
        ANSWERS(roster).put(after)
    if (after.columns, after.statuses) != (before.columns, before.statuses):
        roster.vault.audit("import_answers_changed", actor=actor)
    return after


def labelled(header: list[str]) -> list[str]:
    """The headings, each different. One that is empty or repeated gets its column's letter."""
    headings: dict[str, str] = {}
    for number, cell in enumerate(header):
        heading = " ".join(cell.split())
        if not heading or _key(heading) in headings:
            heading = f"{heading} (column {_letters(number)})".lstrip()
        headings[_key(heading)] = heading
    return list(headings.values())


def _checked(given: Answers) -> Answers:
    """The answers, with each field under its own name."""
    for field in given.columns.values():
        if fold_heading(field) not in _KNOWN:
            raise PeopleError(f"there is no field {field!r}", f"use one of {', '.join(FIELDS)}")
    for meaning in set(given.statuses.values()).difference(MEANINGS):
        raise PeopleError(f"a status cannot mean {meaning!r}", f"use one of {', '.join(MEANINGS)}")
    columns = {heading: _KNOWN[fold_heading(field)] for heading, field in given.columns.items()}
    return Answers(columns, given.statuses, given.erasures_known)


def _without(answers: Mapping[str, str], names: Collection[str]) -> dict[str, str]:
    keys = set(map(_key, names))
    return {name: answer for name, answer in answers.items() if _key(name) not in keys}


def _built_in(heading: str) -> str | None:
    bare = _REMARK.sub("", heading)
    return _KNOWN.get(fold_heading(bare.replace("#", "number"))) or _KNOWN.get(fold_heading(bare))


def _key(heading: str) -> str:
    """The form in which two headings, or two statuses with their headings, are the same."""
    heading, _, status = heading.partition(": ")
    return (fold_heading(heading) or heading) + status.lower()


def _letters(number: int) -> str:
    return (_letters(number // 26 - 1) if number >= 26 else "") + chr(ord("A") + number % 26)
