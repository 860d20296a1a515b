"""Codes at a lone door. `tests/fleet/test_enrolments.py` has what a hub adds."""

import time
from datetime import timedelta

import msgspec
import pytest

from facegate import site_time
from facegate.access.messages import LookUp
from facegate.daemon.door.lookup import look_up
from facegate.formats.dates import today
from facegate.matching.sample import PackedSample
from facegate.operations import faces as face_operations
from facegate.operations import invitations, people
from facegate.operations.auth import tokens
from facegate.operations.roles import ForbiddenError, Role
from facegate.records import PeopleError
from facegate.records.faces.enrolment_requests import REQUESTS
from facegate.records.faces.enrolment_review import review
from facegate.vault import LogFilter
from tests.support.invitations import invited, samples_of, submit
from tests.support.state import new_roster


@pytest.fixture(scope="module")
def face(verifier, faces):
    return samples_of(verifier, faces[2][:4])


@pytest.fixture
def roster(tmp_path, verifier):
    with new_roster(tmp_path / "state", verifier.bundle) as roster:
        roster.add({"name": "Ada", "cards": ["1"]}, actor="test")
        yield roster


@pytest.fixture
def issued(roster):
    return invitations.issue(roster, "Ada", actor="test")


def test_a_code_enrols_once_with_consent(roster, issued, face, verifier, faces):
    assert look_up(roster, LookUp(1, card="1", code=issued.code)).pin_right
    assert not look_up(roster, LookUp(1, card="1", code="0" + issued.code)).pin_right
    outcome = submit(roster, issued, face)
    assert (outcome(), invited(roster, "1").submitted) == ("pending", True)
    review(roster)
    ada = roster.named("Ada")
    assert (outcome(), ada.consent, invited(roster, "1")) == ("enrolled", today(), None)
    probe = verifier.sample_photo(faces[2][5], "probe")
    assert verifier.match([probe], verifier.template(roster.template(ada.id)), liveness=False)
    assert submit(roster, issued, face)() == "refused"
    kept = [filed.request for filed in REQUESTS(roster).values()]
    assert [(request.samples, request.code) for request in kept] == [((), None)]


def test_a_long_code_finds_its_member_for_as_long_as_they_hold_no_card(roster, face):
    ben, cy = (roster.add({"name": name}, actor="test") for name in ("Ben", "Cy"))
    first, second = (invitations.issue(roster, each.id, actor="test") for each in (ben, cy))
    assert look_up(roster, LookUp(1, pin=first.code)).cardholder.id == ben.id
    outcome = submit(roster, first, face)
    review(roster)
    assert outcome() == "enrolled"
    roster.update(cy.id, actor="test", cards=["3"])
    assert look_up(roster, LookUp(1, card="3", code=second.code)).pin_right
    assert not look_up(roster, LookUp(1, card="3", pin=second.code)).pin_right
    assert roster.by_pin(first.code) is roster.by_pin(second.code) is None


def test_inviting_many_undoes_nothing_and_replaces_no_code_unasked(roster):
    for name, details in {
        "Ben": {"groups": ["gym"]},
        "Cy": {"suspended": True},
        "Dee": {},
        "Eve": {"face_exempt": True},
    }.items():
        roster.add({"name": name} | details, actor="test")
    roster.update(roster.named("Dee").id, actor="test", consent=None)
    [ben] = invitations.issue_many(roster, group="Gym", actor="test").codes
    [ada], left_out = invitations.issue_many(roster, actor="test")
    assert [person.name for person, _ in left_out] == ["Ben", "Cy", "Dee"]
    assert roster.by_pin(ben.code).name == "Ben"
    assert roster.by_pin(ada.code) is None
    assert look_up(roster, LookUp(1, card="1", code=ada.code)).pin_right
    with pytest.raises(PeopleError, match="nobody is called"):
        invitations.issue_many(roster, ["Ben", "Zed"], renew=True, actor="test")
    assert roster.by_pin(ben.code)
    [again] = invitations.issue_many(roster, ["Ben", "ben"], renew=True, actor="test").codes
    assert (roster.by_pin(ben.code), roster.by_pin(again.code).name) == (None, "Ben")


def test_a_code_is_no_pin_and_is_not_stored(roster, issued):
    assert look_up(roster, LookUp(1, pin=issued.code)).cardholder is None
    assert not look_up(roster, LookUp(1, card="1", pin=issued.code)).pin_right
    held = msgspec.json.encode([roster.named("Ada"), list(roster.vault.log.entries())])
    assert issued.code.encode() not in held
    assert "invitation" not in roster.named("Ada").summary()


def suspend_and_resume(roster, ada):
    people.suspend(roster, ada, actor="test")
    people.resume(roster, ada, actor="test")


def revoke_and_return(roster, ada):
    people.revoke_card(roster, ada, "1", actor="test")
    people.add_card(roster, ada, "1", actor="test")


def revoke_a_later_card(roster, ada):
    people.add_card(roster, ada, "2", actor="test")
    people.revoke_card(roster, ada, "2", actor="test")


@pytest.mark.parametrize(
    "kill",
    [
        suspend_and_resume,
        revoke_and_return,
        revoke_a_later_card,
        lambda roster, ada: people.update(roster, ada, {"consent": None}, actor="test"),
        lambda roster, ada: people.update(roster, ada, {"consent": None, "name": "A"}, actor="t"),
        lambda roster, ada: face_operations.delete(roster, ada, actor="test"),
        lambda roster, ada: people.remove(roster, ada, actor="test"),
        lambda roster, ada: invitations.cancel(roster, ada, actor="test"),
        lambda roster, ada: roster.site.mark_restored(made=0, actor="test"),
    ],
)
def test_what_kills_a_code_also_refuses_a_face_on_its_way(roster, issued, face, kill):
    outcome = submit(roster, issued, face)
    kill(roster, issued.person.id)
    assert invited(roster, "1") is None
    review(roster)
    assert (outcome(), list(roster.store.templates())) == ("refused", [])
    assert not any(person.consent for person in roster.all())


def test_other_edits_leave_it_and_a_new_code_replaces_it(roster, issued, face):
    people.update(roster, issued.person.id, {"name": "Ada L", "add_cards": ["2"]}, actor="test")
    assert invited(roster, "2").id == issued.person.invitation.id
    invitations.issue(roster, "Ada L", actor="test")
    assert submit(roster, issued, face)() == "refused"


def test_another_members_face_is_refused_and_ends_the_code(roster, issued, face, faces):
    photos = [(str(photo), photo) for photo in faces[2][4:7]]
    bob = face_operations.enrol(roster, "Bob", photos, actor="test").person
    outcome = submit(roster, issued, face)
    review(roster)
    assert (outcome(), roster.named("Ada").invitation.ending) == ("refused", "duplicate_face")
    [entry] = roster.vault.log.entries(LogFilter(events=("enrolment_refused",)))
    assert entry.details == {"reason": "duplicate_face", "other": bob.id}
    twin = invitations.issue(roster, "Ada", actor="test", allow_duplicate=True)
    outcome = submit(roster, twin, face)
    review(roster)
    assert outcome() == "enrolled"


def test_unusable_samples_are_refused_and_leave_the_code_working(roster, issued, face):
    def altered(change):
        packed = [PackedSample.parse(data) for data in face]
        return tuple(
            msgspec.msgpack.encode(msgspec.structs.replace(each, data=change(each.data)))
            for each in packed
        )

    outcomes = [
        submit(roster, issued, face, bundle="another"),
        submit(roster, issued, face[:1]),
        submit(roster, issued, (b"junk",) * 3),
        submit(roster, issued, altered(lambda data: data[:-3])),
        submit(roster, issued, altered(lambda data: data[:-4])),
        submit(roster, issued, altered(lambda data: b"\xff" * len(data))),
        submit(roster, issued._replace(code="123"), face),
        submit(roster, issued, face),
    ]
    review(roster)
    assert [outcome() for outcome in outcomes] == ["refused"] * 7 + ["enrolled"]


@pytest.mark.parametrize(
    ("given", "arrives", "expected"), [(2, 9, "enrolled"), (4, 4, "refused"), (2, 11, "refused")]
)
def test_a_face_given_in_time_has_a_week_to_arrive(
    roster, issued, face, monkeypatch, given, arrives, expected
):
    start, day = time.time(), timedelta(1).total_seconds()
    outcome = submit(roster, issued, face, when=start + given * day)
    monkeypatch.setattr(site_time, "now", lambda: start + arrives * day)
    review(roster)
    assert outcome() == expected


def test_reception_invites_only_to_a_first_face_and_its_codes_go_with_it(roster, face):
    tokens.add(roster, "desk", Role.RECEPTION, actor="test")
    issued = invitations.issue(roster, "Ada", actor="api:desk")
    outcome = submit(roster, issued, face)
    tokens.remove(roster, "desk", actor="test")
    review(roster)
    assert (outcome(), invited(roster, "1")) == ("refused", None)
    tokens.add(roster, "desk", Role.RECEPTION, actor="test")
    people.update(roster, issued.person.id, {"consent": None}, actor="test")
    with pytest.raises(ForbiddenError, match="enrolled before"):
        invitations.issue(roster, "Ada", actor="api:desk")


@pytest.mark.parametrize(
    ("details", "cause"),
    [
        ({"suspended": True}, "suspended"),
        ({"face_exempt": True}, "without"),
    ],
)
def test_a_code_that_could_not_work_is_not_issued(roster, details, cause):
    roster.update(roster.named("Ada").id, actor="test", **details)
    with pytest.raises(PeopleError, match=cause):
        invitations.issue(roster, "Ada", actor="test")
