"""What one row may change for one person, and what the user must be asked first."""

from typing import Any, NamedTuple, cast

from facegate.cards import canonical
from facegate.formats.dates import today
from facegate.operations.importing.rows import SheetRow
from facegate.records import Details, Person, Roster
from facegate.records.layers import Layers
from facegate.records.person import plain


class RowOutcome(NamedTuple):
    """The part of a row that goes ahead, why the rest does not, and what a yes would add."""

    listed: Details
    enrols: bool
    held_back: list[str]
    questions: list[str]


def for_newcomer(roster: Roster, row: SheetRow, listed: Details) -> RowOutcome:
    """What a row does for someone new, and what to ask first. An erased person gets nothing."""
    revocations, cards = roster.revocations, listed.get("cards", ())
    if revocations.erased_as(listed.get("name", ""), listed.get("external_id")):
        return RowOutcome(
            {}, False, ["not added, since this name or ID was an erased person's"], []
        )
    free = frozenset(canonical(card) for card in cards if not roster.by_card(card))
    blocked = roster.layers.blocked(free)
    if blocked:
        listed["cards"] = [card for card in cards if canonical(card) not in blocked]
    held_back = [f"card {card} is not given, since it was revoked" for card in sorted(blocked)]
    return RowOutcome(listed, bool(row.photos), held_back, _erased_cards(roster, free - blocked))


def for_member(
    roster: Roster, row: SheetRow, person: Person, layers: Layers, *, sync: bool, confirmed: bool
) -> RowOutcome:
    """What a row does for a member. Unless `confirmed`, what a question is about stays as it is."""
    listed, held_back = row.details, list[str]()
    fields = cast(dict[str, Any], listed)
    _keep_identity(roster, listed, person)
    enrols = _settle_consent(roster, listed, person, held_back, photos=bool(row.photos))
    if schedule := listed.get("schedule"):
        listed["schedule"] = roster.schedules.named(schedule).name
    questions = _settle_return(row, listed, person, layers, sync=sync, confirmed=confirmed)
    merged = roster.layers.merge(person, listed, layers).details
    first = merged.get("valid_from", person.valid_from)
    last = merged.get("valid_until", person.valid_until)
    if first and last and first > last and {"valid_from", "valid_until"} & layers.limits.keys():
        held_back.append(
            "they are suspended, since the row's dates and one set by hand leave no day"
        )
        listed.pop("valid_from", None)
        listed.pop("valid_until", None)
        listed["suspended"] = True
        merged = roster.layers.merge(person, listed, layers).details

    given = roster.layers.given(person, roster.with_details(person, merged)) if merged else []
    doubted = []
    if not layers.known:
        doubted = given + ["consent"] * bool(merged.get("consent") and not person.consent)
        if named := ", ".join(doubted + ["face"] * enrols).replace("_", " "):
            questions.append(
                f"the row gives them more ({named}), which may have been taken away under an "
                "earlier release. Should they have it?"
            )
            enrols &= confirmed
    elif "cards" in given:
        new = frozenset(map(canonical, merged["cards"])) - set(map(canonical, person.cards))
        questions += (asked := _erased_cards(roster, new))
        doubted = ["cards"] * bool(asked)
    for field in () if confirmed else doubted:
        del fields[field]
    return RowOutcome(listed, enrols, held_back, questions)


def _settle_return(
    row: SheetRow, listed: Details, person: Person, layers: Layers, *, sync: bool, confirmed: bool
) -> list[str]:
    """The questions about someone who has left, and whose row suggests that they are back."""
    start, end, questions = listed.get("valid_from"), person.valid_until, []
    if end and "valid_until" not in listed and layers.limits.get("valid_until") != end:
        restarts = bool(start and start > end)
        if restarts or (row.open_ended and end < today() and not listed.get("suspended")):
            questions.append(f"their last day is {end}, and the row has none. Are they back?")
            if confirmed:
                listed["valid_until"] = None
            elif restarts:
                del listed["valid_from"]
    by_file = layers.listed["suspended"] and "suspended" not in layers.limits
    if sync and by_file and "suspended" not in listed:
        questions.append("an import suspended them, and they are listed again. Are they back?")
        if confirmed:
            listed["suspended"] = False
    return questions


def _erased_cards(roster: Roster, cards: frozenset[str]) -> list[str]:
    find, mark = roster.revocations.find, roster.revocations.card_mark
    theirs = [card for card in sorted(cards) if find(mark(card)) and not roster.by_card(card)]
    return [f"card {card} was an erased person's. Is it now someone else's?" for card in theirs]


def _keep_identity(roster: Roster, listed: Details, person: Person) -> None:
    """Drop a row's former name for someone, unless the row has their present external ID."""
    revocations, name = roster.revocations, listed.get("name", person.name)
    given = listed.pop("external_id", None) if person.external_id else None
    if plain(name) == plain(person.name) or (
        revocations.name_mark(name) in revocations.of(person.id).names
        and not (given and roster.by_external_id(given))
    ):
        listed.pop("name", None)


def _settle_consent(
    roster: Roster, listed: Details, person: Person, held_back: list[str], *, photos: bool
) -> bool:
    """Leave out consent that was withdrawn. Returns whether the row's photos are to be enrolled."""
    enrols, refuses = photos and not person.has_template, listed.get("consent", True) is None
    if listed.get("consent") == person.consent and not (refuses and person.has_template):
        listed.pop("consent", None)
    if not (enrols or listed.get("consent")):
        return False
    taken = roster.revocations.of(person.id)
    # Adding an erased person again by hand does not renew their consent.
    withdrawn = taken.consent_withdrawn or bool(
        not person.consent and roster.revocations.erased_as(person.name, person.external_id)
    )
    if withdrawn and listed.pop("consent", None):
        held_back.append("consent is not recorded, since they withdrew it")
    if enrols and (withdrawn or refuses):
        held_back.append("their face is not enrolled, since they do not consent")
    elif enrols and taken.face_deleted:
        held_back.append("their face is not enrolled, since it was deleted on request")
    else:
        return enrols
    return False
