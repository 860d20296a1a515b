"""Faces from doors to their hub, in process and by stick."""

from datetime import date
from unittest import mock

import pytest
from msgspec.structs import replace

from facegate import site_time
from facegate.access.messages import GatheredFace, SubmitEnrolment
from facegate.daemon.door.enrolment_keeper import result_of
from facegate.errors import FacegateError
from facegate.fleet.hub import reconcile
from facegate.operations import invitations, people
from facegate.operations import pairing as operations
from facegate.operations.invitations import caveats, listing, start, status
from facegate.records.faces.enrolment_requests import (
    REQUESTS,
    TO_HUB,
    EnrolmentRequest,
    FiledRequest,
    file_request,
    save,
)
from facegate.records.faces.enrolment_review import review
from tests.support.fleet import Site
from tests.support.invitations import invited, samples_of, submit


@pytest.fixture(scope="module")
def face(verifier, faces):
    return samples_of(verifier, faces[2][:4])


@pytest.fixture
def site(tmp_path, verifier):
    site = Site(tmp_path, verifier.bundle)
    site.roster.add({"name": "Ada", "cards": ["1"]}, actor="test")
    site.front, site.back = site.pair("front"), site.pair("back")
    site.settle()
    yield site
    site.close()


@pytest.fixture
def issued(site):
    issued = invitations.issue(site.roster, "Ada", actor="test")
    site.settle()
    return issued


def judge(site):
    site.settle()
    review(site.roster)
    site.settle()


def faces_held(machine):
    return [filed for filed in REQUESTS(machine.roster).values() if filed.request.samples]


def test_the_hub_owns_the_face_and_every_door_gets_it(site, face):
    issued = invitations.issue(site.roster, "Ada", actor="test")
    assert "front has yet to hear of the code" in caveats(site.roster, issued.person)
    site.settle()
    assert caveats(site.roster, issued.person) == []
    outcome = submit(site.front.roster, issued, face)
    site.settle()
    assert (outcome(), site.front.roster.named("Ada").has_template) == ("pending", False)
    judge(site)
    assert (outcome(), site.agrees("front"), site.agrees("back")) == ("enrolled", True, True)
    assert site.back.roster.template(issued.person.id)
    assert (faces_held(site.front), len(REQUESTS(site.roster))) == ([], 0)
    assert listing(site.roster, site.roster.store.invited()) == []


def test_an_offline_door_says_pending_and_the_first_to_arrive_wins(
    site, issued, face, verifier, faces
):
    site.disconnect(site.back)
    late = submit(site.back.roster, issued, samples_of(verifier, faces[1][:4]))
    first = submit(site.front.roster, issued, face)
    judge(site)
    assert (first(), late(), invited(site.back.roster, "1").submitted) == (
        "enrolled",
        "pending",
        True,
    )
    kept = site.roster.template(issued.person.id)
    site.away.clear()
    judge(site)
    assert (late(), site.roster.template(issued.person.id)) == ("refused", kept)
    assert site.agrees("back")


def test_of_two_doors_at_once_one_wins(site, issued, face):
    outcomes = [submit(door.roster, issued, face) for door in (site.front, site.back)]
    judge(site)
    assert sorted(outcome() for outcome in outcomes) == ["enrolled", "refused"]
    assert len(site.hub.log("enrolled", "reenrolled")) == 1


def test_a_cancellation_holds_at_a_door_that_has_not_heard(site, issued, face):
    site.disconnect(site.front)
    invitations.cancel(site.roster, issued.person.id, actor="test")
    outcome = submit(site.front.roster, issued, face)
    site.away.clear()
    judge(site)
    assert (outcome(), site.roster.named("Ada").has_template) == ("refused", False)
    assert faces_held(site.front) == []


def test_replaying_everything_does_not_bring_back_a_withdrawn_face(site, issued, face):
    submit(site.front.roster, issued, face)
    judge(site)
    people.update(site.roster, issued.person.id, {"consent": None}, actor="test")
    site.settle()
    site.hub.restart()
    for message in list(site.history):
        site.publish(message)
        judge(site)
    assert not any(m.roster.named("Ada").has_template for m in (site.hub, site.front))
    assert invited(site.front.roster, "1") is None


def begun(site, person, door, **options):
    """The invitation of a manager's enrolment, as if the door had confirmed its start."""
    with mock.patch.object(invitations, "send"):
        return start(site.roster, person, door, actor="test", **options).invitation


def test_a_door_cannot_enrol_whom_the_hub_did_not_invite(site, issued, face):
    roster = site.roster
    bob, cy = (roster.add({"name": name}, actor="test").id for name in ("Bob", "Cy"))
    at_back = begun(site, cy, "back")
    genuine = EnrolmentRequest(
        "0",
        issued.person.id,
        issued.person.invitation.id,
        site.now,
        None,
        face,
        roster.bundles.current_id,
    )
    forged = [
        genuine,  # Without the code.
        replace(genuine, id="1", code="00000000"),
        replace(genuine, id="2", person=bob, code=issued.code),
        replace(genuine, id="3", person="nobody", code=issued.code),
        replace(genuine, id="4", person=cy, invitation=at_back.id),
        replace(genuine, id="5", person=cy, invitation=at_back.id, failure="no_face"),
    ]
    for request in forged:
        save(site.front.roster, FiledRequest(request, TO_HUB, site.now + 600))
    judge(site)
    assert [filed.verdict for filed in REQUESTS(site.front.roster).values()] == [
        "not_invited"
    ] * len(forged)
    assert list(roster.store.templates()) == []
    assert sorted(each.state for each in listing(roster, roster.store.invited())) == [
        "posing",
        "waiting",
    ]


def test_a_restored_hub_does_not_revive_a_cancelled_code(site, issued, face):
    restore = site.hub.back_up()
    site.disconnect(site.front)
    invitations.cancel(site.roster, issued.person.id, actor="test")
    outcome = submit(site.front.roster, issued, face)
    restore()
    site.away.clear()
    judge(site)
    operations.resume(site.roster, reconcile.plan(site.roster), actor="test")
    site.wait(1)
    judge(site)
    assert (outcome(), list(site.roster.store.templates())) == ("refused", [])


def test_a_stick_takes_the_face_to_the_hub_and_the_template_back(site, face, tmp_path):
    site.disconnect(site.front)
    (stick := tmp_path / "stick").mkdir()

    def round_trip():
        operations.load_stick(site.roster, stick, ["front"], actor="test")
        operations.apply_stick(site.front.roster, stick, actor="test")

    issued = invitations.issue(site.roster, "Ada", actor="test")
    round_trip()
    outcome = submit(site.front.roster, issued, face)
    round_trip()
    assert outcome() == "pending"
    round_trip()
    assert (outcome(), site.agrees("front"), faces_held(site.front)) == ("enrolled", True, [])


@pytest.fixture
def attended(site):
    """A manager's enrolment of someone whom the door does not hold, and a way to answer it."""
    site.registry.set_groups("front", ["lab"], actor="test")
    ada, door = site.roster.named("Ada").id, site.front
    invitation = begun(site, ada, "front", consent=date(2020, 1, 2))
    site.settle()

    def answer(samples=(), reason=None):
        face = GatheredFace(1, samples, site.roster.bundles.current_id, reason)
        filed = file_request(door.roster, SubmitEnrolment(ada, invitation.id, None, site.now, face))
        judge(site)
        return result_of(door.roster, 1, filed), status(site.roster, site.roster.named("Ada"))

    return answer


def test_a_manager_may_use_a_door_that_is_not_theirs(site, attended, face):
    told, shown = attended(face)
    assert (told.outcome, told.cardholder, shown.state) == ("enrolment_done", None, "enrolled")
    assert (site.roster.named("Ada").consent, site.front.names()) == (date(2020, 1, 2), [])
    assert faces_held(site.front) == []


def test_a_manager_hears_why_it_failed_and_the_door_has_no_second_try(attended, face):
    _, shown = attended(reason="too_dark")
    assert (shown.state, shown.reason) == ("ended", "too_dark")
    assert "add light" in shown.message
    assert attended(face)[0].outcome == "enrolment_refused"


def test_a_late_answer_to_a_manager_is_refused(site, attended, face, monkeypatch):
    monkeypatch.setattr(site_time, "now", lambda: site.now + 600)
    told, shown = attended(face)
    assert (told.outcome, shown.reason) == ("enrolment_refused", "expired")


def test_a_start_that_no_door_confirms_fails_and_leaves_their_code_working(site, issued):
    with pytest.raises(FacegateError, match="front has not confirmed"):
        start(site.roster, "Ada", "front", actor="test")
    assert status(site.roster, site.roster.named("Ada")).state == "waiting"
    assert site.roster.named("Ada").invitation == issued.person.invitation


def test_an_outdated_door_is_named_as_taking_no_codes(site, issued):
    door = site.registry.named("back")
    site.registry.put(replace(door, health=replace(door.health, protocol=0)))
    assert caveats(site.roster, issued.person) == ["back takes no codes until it is upgraded"]
    with pytest.raises(FacegateError, match="outdated"):
        start(site.roster, "Ada", "back", actor="test")
