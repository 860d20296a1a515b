"""What each column of a spreadsheet of people means, and which ones only the user can explain."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import NamedTuple

from facegate.cards import CardError, tidy
from facegate.errors import Remedy
from facegate.formats.csv_io import by_heading, fold_heading
from facegate.formats.dates import resembles_date
from facegate.records import PeopleError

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
    ),
    "schedule": (),
    "groups": ("group", "access group", "access groups"),
    "consent": ("consent date",),
    "suspended": ("disabled", "inactive", "blocked"),
    "active": ("enabled", "is active"),
    "status": _each("employee,employment,account", "status"),
    "face_exempt": (),
    "long_unlock": (),
}
NAMING = frozenset({"name", "last_name", "external_id"})  # A file needs one of these.
YES_OR_NO = dict.fromkeys(("yes", "y", "true", "1", "x"), True) | dict.fromkeys(
    ("no", "n", "false", "0"), False
)
# Whether each status means suspended.
STATUSES = dict.fromkeys(("active", "enabled", "current", "employed", "valid"), False) | (
    dict.fromkeys(("inactive", "disabled", "suspended", "blocked", "deactivated", "expired"), True)
    | dict.fromkeys(("terminated", "left", "leaver", "former", "resigned", "retired"), True)
)

_KNOWN = by_heading(FIELDS)
_OTHER_STATUSES = frozenset({"on leave", "pending", "lost", "stolen", "revoked", "cancelled"})
_TELLING_HEADING = re.compile(r"facility|badge|card|expir|valid|^id$")
_CARD_LIKE = re.compile(r"(?:\D*\d){4}|.*[a-f].*:", re.IGNORECASE)
_EXAMPLES = 3
_MIN_SHARE = 0.25  # Of a column's different values. A lone "no" among remarks is plain text.


class Column(NamedTuple):
    """One column of an imported file.

    `field` is None for one that is not read. `doubt` says why the user must choose.
    """

    heading: str
    field: str | None
    examples: list[str]
    doubt: str = ""


class ColumnsError(PeopleError):
    """Nothing was imported, because some `columns` have a doubt."""

    def __init__(self, columns: list[Column]) -> None:
        self.columns = columns
        doubts = [f"the column {c.heading!r} {c.doubt}" for c in columns if c.doubt]
        super().__init__(f"nothing was imported: {'; '.join(doubts)}", Remedy.MAP_COLUMN)
        self.args = (columns,)  # What pickle passes to this constructor.


class Headings:
    """Gives headings their fields. `chosen` has the user's own: a field or `IGNORE` for each."""

    def __init__(self, chosen: Mapping[str, str]) -> None:
        for field in chosen.values():
            if field != IGNORE and fold_heading(field) not in _KNOWN:
                raise PeopleError(f"there is no field {field!r}", f"use one of {', '.join(FIELDS)}")
        self._chosen = chosen
        self._own = {_key(h): _KNOWN.get(fold_heading(field)) for h, field in chosen.items()}

    def field(self, heading: str) -> str | None:
        return self._own.get(_key(heading), _KNOWN.get(fold_heading(heading)))

    def rank(self, cells: list[str]) -> int:
        """How well a row would do as the header."""
        fields = {self.field(cell) for cell in cells[:MAX_COLUMNS] if cell} - {None}
        return len(fields) + bool(fields & NAMING)

    def check(self, headings: list[str]) -> None:
        present = set(map(_key, headings))
        for heading in self._chosen:
            if _key(heading) not in present:
                raise PeopleError(f"the file has no column {heading!r}", "check its heading")

    def columns(self, headings: list[str], values: list[Collection[str]]) -> list[Column]:
        """The columns, given a sample of each one's values. ColumnsError if any is in doubt."""
        fields = [self.field(heading) for heading in headings]
        counts = Counter(field for field, seen in zip(fields, values, strict=True) if seen)
        columns = []
        for heading, field, seen in zip(headings, fields, values, strict=True):
            doubt = ""
            if field and field != "card" and counts[field] > 1 and seen:
                doubt = f"is one of {counts[field]} that could be `{field}`"
            elif not field and seen and _key(heading) not in self._own:
                doubt = _doubt(heading, seen, fields)
            columns.append(Column(heading, field, [v[:40] for v in seen][:_EXAMPLES], doubt))
        if any(column.doubt for column in columns):
            raise ColumnsError(columns)
        return columns


def labelled(header: list[str]) -> list[str]:
    """The headings, each different. One that is empty or repeated gets its column's letter."""
    headings: dict[str, str] = {}
    for number, cell in enumerate(header):
        heading = " ".join(cell.split())
        if not heading or _key(heading) in headings:
            heading = f"{heading} (column {_letters(number)})".lstrip()
        headings[_key(heading)] = heading
    return list(headings.values())


def _key(heading: str) -> str:
    return fold_heading(heading) or heading


def _letters(number: int) -> str:
    return (_letters(number // 26 - 1) if number >= 26 else "") + chr(ord("A") + number % 26)


def _doubt(heading: str, values: Collection[str], fields: Collection[str | None]) -> str:
    """Why it is not safe to ignore a column whose heading is unknown."""
    folded = fold_heading(heading.partition("(")[0])
    missing = [known for known, field in _KNOWN.items() if field not in fields]
    if close := get_close_matches(folded, missing, n=1, cutoff=0.85):
        return f"may be meant to be `{_KNOWN[close[0]]}`"
    words = [value.lower() for value in values]
    if set(words) <= set(YES_OR_NO):
        return "holds yes or no"
    for what, count in {
        "dates": sum(map(resembles_date, words)),
        "numbers like those of cards": sum(map(_is_card_like, words)),
        "yes or no": sum(word in YES_OR_NO and len(word) > 1 for word in words),
        "a status": sum(word in STATUSES or word in _OTHER_STATUSES for word in words),
    }.items():
        if count >= _MIN_SHARE * len(words):
            return f"holds {what}"
    if NAMING.isdisjoint(fields):
        return "may hold the names, which no other does"
    if folded in _KNOWN or _TELLING_HEADING.search(folded):
        return "has a heading that may bear on access"
    return ""


def _is_card_like(text: str) -> bool:
    try:
        return bool(_CARD_LIKE.match(tidy(re.split("[;|\n]", text)[0].removesuffix(".0"))))
    except CardError:
        return bool(re.fullmatch(r"[0-9][0-9 ,.]{4,}(?:e\+[0-9]+)?", text))
