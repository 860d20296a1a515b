"""Giving people cards, and revoking them."""

from collections.abc import Sequence

from facegate.cards import canonical, tidy
from facegate.operations.operation import operation
from facegate.operations.roles import MANAGER
from facegate.records import PeopleError, Person, Roster


@operation("cards.add", MANAGER, says="Card added.")
def add(roster: Roster, person_id: str, card: str, *, actor: str) -> Person:
    return roster.update(person_id, actor=actor, add_cards=[card])


@operation("cards.replace", MANAGER, takes_away=True)
def replace(
    roster: Roster, person_id: str, cards: Sequence[str], *, actor: str, since: int | None = None
) -> Person:
    """Revoke every card that they hold, and give them these. `since` is as in `people.update`."""
    roster.refuse_undoing(since, roster.require(person_id), {"cards": cards})
    return roster.update(person_id, actor=actor, cards=cards)


@operation("cards.revoke", MANAGER, says="Revoked {person.name}'s card {result}.", takes_away=True)
def revoke(roster: Roster, person_id: str, card: str | None, *, actor: str) -> list[str]:
    """Revoke a card, however it is spelt, or with None all of theirs. Returns those revoked."""
    person, number = roster.require(person_id), None if card is None else canonical(tidy(card))
    revoked = [held for held in person.cards if number in (None, canonical(held))]
    if not revoked:
        raise PeopleError("no such card", f"{person.name} has {', '.join(person.cards) or 'none'}")
    roster.update(person_id, actor=actor, cards=[c for c in person.cards if c not in revoked])
    return revoked
