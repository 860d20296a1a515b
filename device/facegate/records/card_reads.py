"""The log's reads of cards that a door did not know, which belong to whoever holds the card."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from facegate.errors import FacegateError
from facegate.records import Roster
from facegate.vault import LogEntry, LogFilter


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
    roster.vault.log.erase_cards(of_the_erased(roster))
