"""The keys under which a person's record is filed. The vault stores only their keyed hashes."""

from facegate.cards import canonical
from facegate.people.person import PeopleError, Person, fold


def name(text: str) -> str:
    return f"name:{fold(text)}"


def card(number: str) -> str:
    return f"card:{canonical(number)}"


def pin(hashed: bytes) -> str:
    return f"pin:{hashed.hex()}"


def schedule(text: str) -> str:
    return f"schedule:{fold(text)}"


def unique(person: Person) -> list[str]:
    """The keys that no two people may share."""
    keys = [name(person.name), *map(card, person.cards)]
    return [*keys, pin(person.pin_hash)] if person.pin_hash else keys


def every(person: Person) -> list[str]:
    return [*unique(person), schedule(person.schedule)] if person.schedule else unique(person)


def clash(key: str, holder: Person) -> PeopleError:
    kind, _, value = key.partition(":")
    return PeopleError(
        *{
            "name": (f"{holder.name} is already here", "add something to tell the two apart"),
            "card": (f"card {value} belongs to {holder.name}", "revoke it there first"),
            "pin": ("somebody else has that PIN", "choose another"),
        }[kind]
    )
