"""What one row may change in one person's record, given what has been taken away from them."""

from typing import Any, NamedTuple, cast

from facegate.cards import canonical
from facegate.operations.importing.matching import label, was_erased
from facegate.operations.importing.report import Difference
from facegate.operations.importing.rows import SheetRow
from facegate.records import Details, Person, Roster
from facegate.records.person import as_text, clean_groups, plain
from facegate.records.revocations import Revocation
from facegate.records.terms import gained

FACE = "face"
ENROLLED = "enrolled"

_NOBODY = Person("", "")
_TERM_HELD_BACK = {
    "valid_from": "their first day stays {kept}, since it was put later by hand",
    "valid_until": "their last day stays {kept}, since it was brought forward by hand",
    "schedule": "their schedule stays {kept}, since their hours were narrowed by hand",
    "groups": "the group {value} is not given, since it was taken away by hand",
    "face_exempt": "they still need a face, since their exemption was taken away by hand",
}


class RowDecision(NamedTuple):
    """What one row changes for one person.

    `details` has only what differs. `held_back` says why the rest of the row is left out.
    """

    name: str
    details: Details
    differences: list[Difference]
    held_back: list[str]
    confirms_cards: bool = False  # The row lists a card that was given in place of a revoked one.


def decide(roster: Roster, row: SheetRow, person: Person | None) -> RowDecision:
    """Raises if the row would make an invalid record. Nothing is stored."""
    wanted = row.details
    if person is None and was_erased(roster, wanted):
        reason = "not added, since this name, ID or card was an erased person's"
        return RowDecision(label(wanted), {}, [], [reason])
    before = person or _NOBODY
    taken = roster.revocations.of(person.id) if person else Revocation("")
    held_back: list[str] = []
    confirms = "cards" in wanted and _settle_cards(roster, wanted, before, taken, held_back)
    _keep_identity(roster, wanted, before, taken)
    if taken.lost_terms:
        _settle_terms(roster, wanted, before, taken, held_back)
    if wanted.get("suspended") is False and before.suspended:
        held_back.append("still suspended, since an import never lifts a suspension")
    if not wanted.get("suspended") or before.suspended:
        wanted.pop("suspended", None)
    enrol = _settle_consent(roster, wanted, before, taken, held_back, photos=bool(row.photos))

    after = roster.with_details(before, wanted)
    fields = after.changes_from(before)
    differences = [
        Difference(f, as_text(before, f) if person else "", as_text(after, f)) for f in fields
    ]
    if "consent" in wanted and not wanted["consent"] and before.has_template:
        fields.append("consent")
        differences.append(Difference(FACE, ENROLLED, ""))
    if enrol:
        roster.require_consent(after)
        differences.append(Difference(FACE, "", ENROLLED))
    if any(difference.field != "suspended" for difference in differences):
        roster.require_own(before)
    details = {field: cast(dict[str, Any], wanted)[field] for field in fields}
    name = (person or after).label
    return RowDecision(name, cast(Details, details), differences, held_back, confirms)


def _settle_cards(
    roster: Roster, wanted: Details, person: Person, taken: Revocation, held_back: list[str]
) -> bool:
    """Leave out revoked cards, and keep their replacements. Returns `confirms_cards`."""
    mark = roster.revocations.card_mark
    listed = {canonical(card): card for card in wanted["cards"]}
    held = {canonical(card): card for card in person.cards}
    out_of_date, given = False, []
    for card in (card for number, card in listed.items() if number not in held):
        lost = roster.revocations.find(mark(card))
        theirs = any(revocation.person == person.id for revocation in lost)
        if theirs or (lost and not roster.by_card(card)):
            held_back.append(f"card {card} is not given, since it was revoked")
            out_of_date |= theirs
        else:
            given.append(card)
    kept = []
    for number, card in held.items():
        if number in listed:
            kept.append(card)  # As it was spelt: a spreadsheet drops leading zeros.
        elif out_of_date or mark(card) in taken.replacements:
            held_back.append(f"card {card} is kept, since it replaces a revoked one")
            kept.append(card)
    wanted["cards"] = kept + given
    known = bool(taken.replacements) and not taken.replacements.isdisjoint(map(mark, listed))
    return known and not out_of_date


def _settle_terms(
    roster: Roster, wanted: Details, person: Person, taken: Revocation, held_back: list[str]
) -> None:
    """Leave out terms that were taken away. A date or schedule that is new to them is let in."""
    asked = roster.with_details(_NOBODY, wanted)
    fields = cast(dict[str, Any], wanted)
    for field, value in sorted(gained(person, asked, roster.schedules) & taken.lost_terms):
        if field not in fields:
            continue
        held_back.append(_TERM_HELD_BACK[field].format(value=value, kept=as_text(person, field)))
        if field == "groups":
            wanted["groups"] = [group for group in clean_groups(wanted["groups"]) if group != value]
        else:
            del fields[field]
    first, last = (fields.get(f, getattr(person, f)) for f in ("valid_from", "valid_until"))
    if first and last and first > last:  # The row's other date must not stop the whole file.
        held_back.append("their dates stay, since the row's do not fit one that was set by hand")
        wanted.pop("valid_from", None)
        wanted.pop("valid_until", None)


def _keep_identity(roster: Roster, wanted: Details, person: Person, taken: Revocation) -> None:
    """Only a row with their present external ID can give someone a former name again."""
    if not person.id:
        return
    given = wanted.get("external_id")
    by_id = bool(given and roster.by_external_id(given))
    name = wanted.get("name", person.name)
    same = plain(name) == plain(person.name)
    if same or (not by_id and roster.revocations.name_mark(name) in taken.names):
        wanted.pop("name", None)
    if person.external_id:
        wanted.pop("external_id", None)


def _settle_consent(
    roster: Roster,
    wanted: Details,
    person: Person,
    taken: Revocation,
    held_back: list[str],
    *,
    photos: bool,
) -> bool:
    """Leave out consent that was withdrawn. Returns whether the row's photos are to be enrolled."""
    enrol = photos and not person.has_template
    if not (enrol or wanted.get("consent")):
        return False
    # Adding an erased person again by hand does not renew their consent.
    withdrawn = taken.consent_withdrawn or bool(
        person.id
        and not person.consent
        and roster.revocations.erased_as(person.name, person.external_id)
    )
    if withdrawn and wanted.get("consent"):
        held_back.append("consent is not recorded, since they withdrew it")
        del wanted["consent"]
    if enrol and (withdrawn or ("consent" in wanted and not wanted["consent"])):
        held_back.append("their face is not enrolled, since they do not consent")
    elif enrol and taken.face_deleted:
        held_back.append("their face is not enrolled, since it was deleted on request")
    else:
        return enrol
    return False
