"""Moving a site to a new face network, while its bundle keeps the old one too.

Each door moves people by itself, from their entries (`Verifier.gain`), and offers its hub the
result. The hub keeps that in the template, where nothing uses it until the old network is retired.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from facegate.errors import BundleError
from facegate.matching.packed_template import PackedTemplate
from facegate.records.person import Person
from facegate.records.roster import Roster
from facegate.text import count

if TYPE_CHECKING:
    from facegate.matching.bundle import Bundle

_MAX_OFFER = 2**17  # Bytes.


class Offer(Struct, frozen=True, array_like=True):
    """The new network's part of a template, for the enrolment that was made at `enrolled`."""

    person: str
    enrolled: float | None
    part: bytes


class MoveStatus(NamedTuple):
    """How a move stands, in a sentence, and the names of those who have yet to move."""

    summary: str
    waiting: list[str]


def progress(roster: Roster, bundle: "Bundle") -> MoveStatus | None:
    """None unless the bundle keeps an old network."""
    if all(other.quick for other in bundle.manifest.others):
        return None
    templates = roster.store.templates()
    people = (roster.store.readable(key) for key, data in templates if _waits(roster, data))
    waiting = sorted(person.label for person in people if person)
    if not waiting:
        return MoveStatus("Everyone has moved to the new face network, so the old one can go.", [])
    who = count(len(waiting), "person has", "people have")
    return MoveStatus(f"{who} yet to move to the new face network, so keep the old one.", waiting)


def store_adapted(roster: Roster, person_id: str, matched: bytes, adapted: bytes) -> None:
    """`Roster.adapt`, logged as a move if another network now decides on the person."""
    before, after = (PackedTemplate.parse(each).embedder for each in (matched, adapted))
    roster.adapt(person_id, matched, adapted, moved=before != after)


def offers(roster: Roster, moved: Iterable[str | None]) -> list[Offer]:
    """At a door, what to send its hub for these people."""
    found = []
    for person in filter(None, map(roster.store.readable, filter(None, moved))):
        if person.owner and (data := roster.store.readable_template(person.id)):
            with suppress(BundleError):
                part = PackedTemplate.parse(data).to_bytes(others=(), pending={}, offered=b"")
                found.append(Offer(person.id, person.enrolled, part))
    return found


def take_offer(roster: Roster, person: Person, offer: Offer) -> None:
    """At a hub, keep the first offer for someone's present enrolment."""
    data = roster.store.readable_template(person.id)
    if data and offer.enrolled == person.enrolled and len(offer.part) <= _MAX_OFFER:
        with suppress(BundleError):
            if _waits(roster, data) and not _waits(roster, offer.part):
                roster.store.put(person, PackedTemplate.parse(data).to_bytes(offered=offer.part))


def _waits(roster: Roster, template: bytes) -> bool:
    """Whether a template lacks the bundle's main network, and has no offer of it."""
    packed, installed = PackedTemplate.parse(template), roster.bundles.installed
    held = PackedTemplate.parse(packed.offered) if packed.offered else packed
    return installed is not None and held.embedder != installed.current.embedder
