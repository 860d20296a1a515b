"""A file corrects what a file wrote, and leaves alone what was done by hand."""

import json
from datetime import date

import pytest
from msgspec.structs import replace

from facegate.errors import FacegateError
from facegate.operations import people
from facegate.operations.reports.exports import export_subject
from facegate.records.revocations import Revocation
from facegate.schedule import Schedule

ME = {"actor": "test"}
ANN = {
    "name": "Ann Lee",
    "staff id": "E1",
    "card": "1001",
    "valid_from": "2020-01-01",
    "valid_until": "2040-12-31",
    "schedule": "Long",
    "groups": "Lab;Staff",
    "face_exempt": "yes",
    "suspended": "no",
}
NARROWER = [
    {"cards": []},
    {"valid_from": date(2030, 1, 1)},
    {"valid_until": date(2030, 1, 1)},
    {"schedule": "Short"},
    {"groups": ["staff"]},
    {"face_exempt": False},
    {"suspended": True},
]


@pytest.fixture
def relist(roster, load):
    """Imports Ann's row with these cells changed. It has been imported once already."""
    for name, hours in ("Long", "Mon-Fri 06:00-22:00"), ("Short", "Mon-Fri 09:00-17:00"):
        roster.schedules.set(Schedule.parse(name, hours), **ME)

    def relist(confirm=(), **cells):
        return load(",".join(ANN | cells), ",".join((ANN | cells).values()), confirm=confirm)

    relist()
    return relist


def edit(roster, **details):
    return people.update(roster, roster.named("E1").id, details, **ME).after


def edit_unrecorded(roster, **details):
    """Leave Ann as release 0.1.0 would have after this edit."""
    ann = replace(roster.with_details(roster.named("E1"), details), added_by=None)
    with roster.vault.transaction():
        roster.store.put(ann)
    return ann


@pytest.mark.parametrize("details", NARROWER)
def test_a_limit_stays_until_it_is_lifted_by_hand(roster, relist, details):
    whole, (field,) = roster.named("E1"), details
    narrowed = edit(roster, **details)
    assert (relist(["all"]).held_back.total, roster.named("E1")) == (1, narrowed)
    edit(roster, **{field: getattr(whole, field)})
    assert (relist().held_back.total, roster.layers.by_hand(whole)) == (0, [])


def test_a_limit_outlasts_a_file_that_agrees_with_it_or_is_stricter(roster, relist):
    limited = edit(roster, valid_until=date(2030, 1, 1), groups=["staff"])
    relist(valid_until="2025-01-01", groups="Staff")
    assert roster.named("E1").valid_until == date(2025, 1, 1)
    relist()
    assert roster.named("E1") == limited


def test_an_extension_stays_until_the_file_cuts_the_date_or_passes_it(roster, relist):
    for listed, result in [("2041", 2045), ("2046", 2046), ("2030", 2030)]:
        relist()
        edit(roster, valid_until=date(2045, 12, 31))
        relist(valid_until=f"{listed}-12-31")
        assert roster.named("E1").valid_until.year == result
        edit(roster, valid_until=date(2020, 1, 1))
        edit(roster, valid_until=date(int(listed), 12, 31))


def test_a_file_gives_back_what_a_file_took(roster, relist):
    whole = roster.named("E1")
    relist(card="1010", schedule="Short", groups="Staff", face_exempt="no", suspended="yes")
    assert (relist().held_back.total, roster.named("E1")) == (0, whole)


def test_a_suspension_by_hand_outlasts_the_files(roster, relist):
    relist(suspended="yes")
    people.suspend(roster, roster.named("E1").id, **ME)
    relist()
    assert roster.named("E1").suspended


def test_a_card_added_by_hand_stays_and_is_shown_as_such(roster, relist):
    ann = people.add_card(roster, roster.named("E1").id, "2002", **ME)
    assert (relist().unchanged, roster.named("E1")) == (1, ann)
    relist(card="1003")
    assert sorted(roster.named("E1").cards) == ["1003", "2002"]
    shown = json.loads(export_subject(roster, ann.id, **ME))
    assert shown["by_hand"]["added"] == {"cards": ["2002"]}


def test_the_old_file_does_not_undo_a_move_of_group(roster, relist):
    moved = edit(roster, groups=["cleaners"])
    relist()
    assert roster.named("E1") == moved


def test_dates_that_leave_no_day_suspend_and_do_not_stop_the_file(roster, relist):
    edit(roster, valid_from=date(2030, 1, 1))
    relist(valid_until="2025-01-01")
    assert roster.named("E1").suspended


def test_swapped_cards_are_corrected_and_a_leavers_card_goes_to_a_new_hire(roster, load):
    for first, second in ("2", "1"), ("1", "2"):
        load("name,card,staff id", f"Al,{first},E1", f"Bo,{second},E2")
    report = load("name,card,staff id", "Al,1,E1", "Cy,2,E3")
    assert [roster.by_card(card).name for card in "12"] == ["Al", "Cy"]
    assert [(c.name, c.differences) for c in report.changed.items] == [
        ("Bo (E2)", [("cards", "2", "")])
    ]


def test_a_revoked_card_goes_to_nobody_and_an_erased_persons_is_asked_about(roster, load):
    load("name,card,staff id", "Al,1,E1", "Bo,2,E2")
    people.revoke_card(roster, roster.named("Al").id, "1", **ME)
    people.remove(roster, roster.named("Bo").id, **ME)
    rows = "name,card,staff id", "Bo,3,E2", "Cy,1,E3", "Di,2,E4"
    assert [asked.name for asked in load(*rows).questions.items] == ["Di"]
    load(*rows, confirm=["all"])
    assert {p.name: p.cards for p in roster.all()} == {"Al": (), "Cy": (), "Di": ("2",)}


@pytest.mark.parametrize("details", NARROWER[:-1])
def test_nothing_is_given_back_unasked_to_a_record_whose_past_is_unknown(roster, relist, details):
    whole = replace(roster.named("E1"), added_by=None)
    narrowed = edit_unrecorded(roster, **details)
    for _ in range(2):
        (asked,) = relist().questions.items
        assert roster.named("E1") == narrowed
    assert (relist([asked.code]).questions.total, roster.named("E1")) == (0, whole)
    assert relist(valid_until="2041-12-31").questions.total == 0


def test_a_record_whose_past_is_unknown_can_still_be_narrowed(roster, relist):
    edit_unrecorded(roster, cards=[])
    relist(valid_until="2030-01-01", suspended="yes")
    ann = roster.named("E1")
    assert (ann.cards, ann.valid_until.year, ann.suspended) == ((), 2030, True)


def test_newcomers_are_asked_about_after_an_erasure_that_left_no_record(roster, load):
    bo = roster.add({"name": "Bo"}, **ME)
    with roster.vault.transaction():
        roster.store.remove(bo.id)
    al, _ = load("name", "Al", "Bo").questions.items
    load("name", "Al", "Bo", confirm=[al.code])
    assert (load("name", "Al", "Bo").questions.total, len(roster)) == (1, 1)
    load("name", "Al", confirm=["all"])
    assert load("name", "Al", "Cy").added.total == 1


def test_what_the_release_before_recorded_holds_even_against_a_yes(roster, relist):
    changes = {"cards": ["2002"], "groups": ["staff"], "valid_until": date(2030, 1, 1)}
    ann, mark = edit_unrecorded(roster, **changes, suspended=True), roster.revocations.card_mark
    lost = frozenset({("groups", "lab"), ("valid_until", "2040-12-31")})
    taken = Revocation(
        ann.id, frozenset({mark("1001")}), replacements=frozenset({mark("2002")}), lost_terms=lost
    )
    with roster.vault.transaction():
        roster.revocations.put(taken)
    for _ in range(2):
        relist(["all"])
        assert roster.named("E1") == ann


def test_enrolling_after_consent_was_withdrawn_needs_new_consent(roster, relist):
    ann = edit(roster, consent=None)
    with pytest.raises(FacegateError, match="withdrew their consent"):
        roster.check_enrolment(ann.id, "new", {})
    with pytest.raises(FacegateError, match="withdrew their consent"):
        roster.set_template(ann.id, b"face", bundle_id=None, **ME)
    edit(roster, consent=date(2026, 1, 1))
    assert roster.set_template(ann.id, b"face", bundle_id=None, **ME).has_template
