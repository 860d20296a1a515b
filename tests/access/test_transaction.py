import pytest
from msgspec.structs import replace

from facegate.access import messages as ev
from facegate.access.decision import Cardholder
from facegate.access.reasons import Alarm, Denial, explain
from facegate.access.rules import Mode
from facegate.errors import Refusal
from facegate.hardware.events import CardRead, KeyPress
from tests.support.policy import Bench

ALICE = Cardholder(id="alice", has_pin=True)
EXEMPT = Cardholder(id="erin", has_pin=True, has_face=False, face_exempt=True)
PINS = {"alice": "1111", "erin": "2222"}


def bench(mode=Mode.CARD_FACE, *more):
    return Bench(ALICE, EXEMPT, *more, pins=PINS, mode=mode)


def test_a_card_and_its_holders_face_unlock_once():
    door = bench()
    door.card("alice")
    assert door.relay == []
    door.face("alice")
    door.wait(60)
    assert door.relay == [(0, 5), (5, None)]
    assert door.of(ev.Audit) == [ev.Audit("granted", "alice", detail={"factors": "card+face"})]


@pytest.mark.parametrize(
    ("member", "face", "reason"),
    [
        (Cardholder(id="x"), "bob", "no_match"),
        (Cardholder(id="x", has_face=False), "x", "not_enrolled"),
        (Cardholder(id="x", suspended=True), "x", "suspended"),
        (Cardholder(id="x", of_this_door=False), "x", "wrong_door"),
        (Cardholder(id="x", face_exempt=True), "x", "no_pin"),
        (Cardholder(id="y"), "y", "unknown_card"),
    ],
)
def test_denials(member, face, reason):
    door = Bench(member)
    assert door.attempt("x", face) == reason
    assert door.relay == []


def test_pin_and_face():
    door = bench(Mode.PIN_FACE)
    door.pin("1111")
    door.face("bob")
    assert door.outcome == "no_match"
    door.pin("9999")
    assert door.outcome == "unknown_pin"
    door.pin("1111")
    door.face("alice")
    assert door.of(ev.Audit)[-1].detail == {"factors": "pin+face"}
    assert door.relay == [(0, 5)]


@pytest.mark.parametrize("mode", [Mode.CARD_PIN_FACE, Mode.PIN_FACE])
def test_a_card_does_not_spare_the_pin(mode):
    door = bench(mode)
    door.card("alice")
    assert (door.policy.transactions.prompt, door.watching) == ("enter_pin", None)
    door.pin("2222")
    assert (door.outcome, door.watching) == ("wrong_pin", None)
    door.card("alice")
    door.pin("1111")
    assert door.relay == []
    door.face("alice")
    assert door.of(ev.Audit)[-1].detail == {"factors": "card+pin+face"}


@pytest.mark.parametrize("mode", [Mode.CARD_FACE, Mode.CARD_PIN_FACE, Mode.FACE])
def test_a_pin_claims_nobody_unless_the_mode_says_so(mode):
    door = bench(mode)
    door.pin("1111")
    assert (door.outcome, door.watching) == ("card_needed", None)


@pytest.mark.parametrize("mode", Mode)
def test_someone_who_declines_biometrics_needs_both_card_and_pin(mode):
    door = bench(mode)
    door.pin("2222")
    assert door.outcome == "card_needed"
    door.card("erin")
    door.wait(20)
    assert door.outcome == "pin_timeout"
    door.card("erin")
    door.pin("1111")
    assert (door.outcome, door.relay) == ("wrong_pin", [])
    door.card("erin")
    door.pin("2222")
    assert (door.outcome, door.of(ev.StartCapture), door.of(ev.AdaptTemplate)) == (
        "accepted",
        [],
        [],
    )


def test_star_and_a_pause_both_clear_half_a_pin():
    door = bench(Mode.PIN_FACE)
    door.pin("98*1111")
    door.face("alice")
    door.send(KeyPress("7"))
    door.wait(6)
    door.pin("1111")
    door.face("alice")
    assert door.logged == ["granted", "granted"]


def test_a_pin_typed_before_the_card_has_been_looked_up_is_not_lost():
    door = bench(Mode.CARD_PIN_FACE)
    [request] = door.policy.step(0, CardRead("alice"))
    door.pin("1111")
    door.send(door.answer(request))
    door.face("alice")
    assert door.outcome == "accepted"


def test_face_alone_is_opt_in():
    door = bench()
    door.send(ev.FaceInView(1))
    assert door.watching is None


def test_face_alone_opens_once_for_a_visit_and_teaches_nothing():
    door = bench(Mode.FACE)
    door.send(ev.FaceInView(1))
    door.face("alice")
    door.wait(60)
    assert (door.watching, door.relay) == (None, [(0, 5), (5, None)])
    door.send(ev.FaceInView(2))
    door.face("alice")
    assert door.logged == ["granted", "granted"]
    assert len(door.of(ev.AdaptTemplate)) == 2  # So that they can move to a new network.


def test_at_a_door_that_is_never_empty_one_must_walk_up_again_a_minute_later():
    door, granted = bench(Mode.FACE), []
    for track, (wait, walked_up) in enumerate([(1, True), (30, True), (60, False), (1, True)], 1):
        door.wait(wait)
        door.send(ev.FaceInView(track, 0, walked_up))
        door.face("alice")
        granted.append(len(door.logged))
    assert granted == [1, 1, 1, 2]


def test_someone_who_goes_out_by_the_handle_is_not_judged():
    door = bench(Mode.FACE)
    for is_open in False, True, False:
        door.switch("door", is_open)
    door.send(ev.FaceInView(1))
    door.wait(60)
    assert door.watching is None


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"suspended": True}, "suspended"), ({"face_exempt": True}, "card_needed")],
)
def test_face_alone_obeys_the_persons_record(change, reason):
    door = bench(Mode.FACE, replace(ALICE, **change))
    door.send(ev.FaceInView(1))
    door.face("alice")
    assert (door.outcome, door.relay) == (reason, [])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (None, "revoked"),
        ({"suspended": True}, "suspended"),
        ({"credentials": "a new card"}, "revoked"),
        ({"has_face": False}, "revoked"),
    ],
)
def test_a_change_in_mid_attempt_denies(change, reason):
    door = bench()
    door.card("alice")
    door.members["alice"] = change and replace(ALICE, **change)
    door.face("alice")
    assert (door.outcome, door.relay, door.of(ev.AdaptTemplate)) == (reason, [], [])


def test_a_verdict_decides_only_its_own_attempt_and_only_once():
    door = bench()
    door.card("alice")
    first = door.watching
    door.card("bob")
    door.send(ev.FaceResult(first.attempt, "alice"))
    assert door.of(ev.StopCapture) == [ev.StopCapture(first.attempt)]
    second = door.watching
    door.face("stranger")
    door.send(ev.FaceResult(second.attempt, "bob"))
    assert [each.reason for each in door.of(ev.Decided)] == ["interrupted", "no_match"]
    assert door.relay == []


def test_a_verdict_for_someone_else_opens_nothing():
    door = bench()
    door.card("alice")
    door.send(ev.FaceResult(door.watching.attempt, "bob"))
    assert door.relay == []


def test_the_same_card_again_is_the_same_attempt():
    door = bench()
    for _ in range(3):
        door.card("alice")
        door.wait(4)
    door.face("alice")
    assert door.logged == ["granted"]


def test_a_silent_camera_denies_and_its_late_answer_is_ignored():
    door = bench()
    door.card("alice")
    door.now += 11
    door.face("alice")
    assert (door.outcome, door.relay) == ("camera_fault", [])


def test_a_dead_camera_denies_at_once_but_not_the_exempt():
    door = bench()
    door.card("alice")
    door.send(ev.Fault(Alarm.CAMERA, "unplugged"))
    assert door.outcome == door.attempt("alice", "alice") == "camera_fault"
    door.card("erin")
    door.pin("2222")
    assert door.outcome == "accepted"


def test_unreadable_records_deny():
    door = bench()
    [request] = door.policy.step(0, CardRead("alice"))
    door.send(ev.LookUpResult(request.attempt, None, unreadable=True))
    assert door.outcome == "storage_fault"


def test_a_check_verifies_without_unlocking():
    door = bench(Mode.CARD_PIN_FACE)
    door.send(ev.VerifyRequest(7, "alice", "kiosk:till"))
    door.face("alice")
    assert door.of(ev.Decided) == [ev.Decided(1, "alice", None, ticket=7)]
    assert [(each.event, each.actor) for each in door.of(ev.Audit)] == [("verified", "kiosk:till")]
    assert door.relay == []


def test_a_check_never_passes_without_a_face():
    door = bench()
    door.send(ev.VerifyRequest(1, "erin", "kiosk"))
    door.pin("2222")
    assert [each.reason for each in door.of(ev.Decided)] == ["not_enrolled", "card_needed"]


def test_someone_at_the_door_comes_before_a_check():
    door = bench()
    door.send(ev.VerifyRequest(1, "bob", "kiosk"))
    door.card("alice")
    door.send(ev.VerifyRequest(2, "bob", "kiosk"))
    door.send(ev.CancelVerify(2))
    door.face("alice")
    outcomes = [(each.ticket, each.reason) for each in door.of(ev.Decided)]
    assert outcomes == [(1, "interrupted"), (2, "busy"), (None, None)]


@pytest.mark.parametrize("reason", [*Denial, *Refusal])
def test_every_reason_can_be_explained(reason):
    assert " " in explain(str(reason))
