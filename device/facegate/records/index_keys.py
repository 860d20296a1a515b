"""The keys under which a person's record is filed. The vault stores only their keyed hashes."""

from facegate.cards import canonical
from facegate.formats.moments import show_moment
from facegate.records.entitlements import Grants
from facegate.records.person import APOSTROPHES, HYPHENS, PeopleError, Person, fold, plain

_TELL_APART = "add something to tell the two apart"


def name(text: str) -> str:
    return f"name:{fold(text)}"


def plain_name(text: str) -> str:
    return f"name:{plain(text)}"


def name_spellings(text: str) -> set[str]:
    """The keys that someone of this name may have: 0.1.0 filed a name only as it was typed."""
    base = plain(text)
    apostrophes = APOSTROPHES if "'" in base else "'"
    hyphens = HYPHENS if "-" in base else "-"
    return {name(base.replace("'", a).replace("-", h)) for a in apostrophes for h in hyphens}


def external_id(text: str) -> str:
    """An external ID's key. Case does not count, nor do the zeros that a spreadsheet drops."""
    folded = fold(text)
    return f"external:{folded.lstrip('0') if folded.isdecimal() else folded}"


def card(number: str) -> str:
    return f"card:{canonical(number)}"


def pin(hashed: bytes) -> str:
    return f"pin:{hashed.hex()}"


def schedule(text: str) -> str:
    return f"schedule:{fold(text)}"


def of_grants(grants: Grants) -> list[str]:
    """The keys of the schedules that a door's grants use, which therefore cannot be removed."""
    return sorted({schedule(hours) for hours in grants.values() if hours})


def unique(person: Person) -> list[str]:
    """The keys that no two people may share."""
    keys = [*map(card, person.cards)]
    if person.external_id:
        keys.append(external_id(person.external_id))
    return [*keys, pin(person.pin_hash)] if person.pin_hash else keys


def every(person: Person) -> list[str]:
    keys = [*{name(person.name), plain_name(person.name)}, *unique(person)]
    return [*keys, schedule(person.schedule)] if person.schedule else keys


def name_clash(holder: Person, *, visitor: bool = False) -> PeopleError:
    if holder.visit:
        remedy = "choose other times, or add something to the name" if visitor else _TELL_APART
        return PeopleError(f"{_booking(holder)} is already booked", remedy)
    remedy = _TELL_APART if visitor else f"give each an external ID, or {_TELL_APART}"
    return PeopleError(f"{holder.label} is already here", remedy)


def clash(key: str, holder: Person) -> PeopleError:
    kind, _, value = key.partition(":")
    if kind == "card" and holder.visit:
        return PeopleError(f"card {value} belongs to {_booking(holder)}", "use another card")
    return PeopleError(
        *{
            "external": (f"{holder.label} has that external ID", "use another"),
            "card": (f"card {value} belongs to {holder.name}", "revoke it there first"),
            "pin": ("somebody else has that PIN", "choose another"),
        }[kind]
    )


def _booking(visitor: Person) -> str:
    assert visitor.visit
    start, end = map(show_moment, (visitor.visit.start, visitor.visit.end))
    return f"{visitor.name} ({start} to {end})"
