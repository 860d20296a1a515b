"""The log's reads of cards that a door did not know, which belong to whoever holds the card."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import lru_cache

from facegate.errors import FacegateError
from facegate.records import Person, Roster, index_keys, pictures
from facegate.vault import LogEntry, LogFilter, VaultError
from facegate.vault.audit_log import CARD_READS
from facegate.vault.sealing import Sealer


def of(roster: Roster, person: Person, among: Iterable[LogEntry] | None = None) -> list[LogEntry]:
    """The reads of the cards that a person holds, and of those that were revoked."""
    revocations = roster.revocations
    marks = {*revocations.of(person.id).cards, *map(revocations.card_mark, person.cards)}
    reads = roster.vault.log.entries(CARD_READS) if among is None else among
    return list(filter(_marked(revocations.key, marks), reads)) if marks else []


def revoked_from(roster: Roster, card: str | None) -> Person | None:
    """The person from whom a card was revoked, unless they have been erased."""
    with suppress(FacegateError):
        for each in roster.revocations.find(roster.revocations.card_mark(card)) if card else ():
            if person := roster.get(each.person):
                return person
    return None


def of_the_erased(roster: Roster) -> Callable[[LogEntry], bool]:
    """A test of whether an entry holds the card of someone who has been erased since."""
    log, revocations = roster.vault.log, roster.revocations

    @lru_cache(maxsize=10_000)
    def erasures(card: str) -> list[LogEntry]:
        with suppress(FacegateError):
            holders = revocations.find(revocations.card_mark(card))
            removals = (
                LogFilter(each.person, ("person_removed",)) for each in holders if each.erased
            )
            return [entry for only in removals for entry in log.page(only, limit=1)]
        return []

    # By time too, since a paired door's entry may reach the hub after the erasure.
    return lambda read: (
        "card" in read.details
        and any(
            read.sequence < erasure.sequence or read.time < erasure.time
            for erasure in erasures(str(read.details["card"]))
        )
    )


def erase(roster: Roster) -> None:
    """Take erased people's card numbers out of the log."""
    with suppress(VaultError):  # A damaged log must not hold up a restore, or other upkeep.
        _erase(roster, of_the_erased(roster))


def erase_marked(roster: Roster, key: bytes, marks: Collection[str]) -> None:
    """Take out the cards that have these `revocations.KeyHash`s under a key, such as the hub's."""
    if marks:
        with suppress(VaultError):  # Nor must it hold up an erasure.
            _erase(roster, _marked(key, marks))


def _erase(roster: Roster, chosen: Callable[[LogEntry], bool]) -> None:
    """Erase the chosen reads. Their pictures go first, since only the numbers lead to them."""
    if kept := pictures.PICTURES(roster).records.revisions():
        reads = (
            e for e in roster.vault.log.entries(CARD_READS) if e.details.get("picture_id") in kept
        )
        pictures.delete(roster.vault, [e.details["picture_id"] for e in reads if chosen(e)])
    roster.vault.log.erase_cards(chosen)


def _marked(key: bytes, marks: Collection[str]) -> Callable[[LogEntry], bool]:
    hasher = Sealer(key)

    def marked(read: LogEntry) -> bool:
        with suppress(FacegateError, KeyError):  # An altered entry has no details.
            return hasher.tag(index_keys.card(read.details["card"]).encode()).hex() in marks
        return False

    return marked
