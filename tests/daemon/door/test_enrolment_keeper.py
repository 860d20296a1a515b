"""A lone door's real daemon, with real faces."""

import pytest

from facegate.formats.dates import today
from facegate.hardware.signals import Signal
from facegate.operations import invitations
from tests.support.invitations import enter_code, said, samples_of, submit
from tests.support.waiting import wait_until


@pytest.fixture
def issued(roster):
    roster.add({"name": "Nia", "cards": ["42"]}, actor="test")
    return invitations.issue(roster, "Nia", actor="test")


def test_a_new_member_enrols_themselves_and_then_comes_in(start, roster, issued, cast):
    rig = start()
    rig.client.trust_clock("test")
    rig.show(cast["stranger"][0])
    rig.reader.present("42")
    rig.reader.press("123#")
    assert rig.until("enrolment_failed", "denied").reason == "wrong_code"
    enter_code(rig.door, "42", issued.code)
    wait_until(lambda: said(rig.door)[-1].startswith("enrolment_"), 120)
    assert said(rig.door)[-2:] == ["wait", "enrolment_ready"]
    assert {"enter_code", "agree", "turn_left", "chin_up"} <= set(said(rig.door))
    signals = [signal for _, signal in rig.reader.history]
    assert (Signal.ENROLLED in signals, Signal.GRANTED in signals) == (True, False)
    assert not rig.client.status().unlocked
    assert roster.named("Nia").consent == today()
    rig.show(cast["alice"][3])
    assert rig.present("42") == "other_person"
    rig.show(cast["stranger"][1])
    assert rig.present("42") == "granted"


def test_a_code_alone_starts_an_enrolment_and_cancelling_it_stops_the_door(start, roster):
    nia = roster.add({"name": "Nia"}, actor="test")
    code = invitations.issue(roster, "Nia", actor="test").code
    rig = start()
    rig.client.trust_clock("test")
    rig.show(None)
    rig.reader.press(f"{code}#")
    wait_until(lambda: said(rig.door)[-1] == "agree")
    rig.reader.press("1#")
    rig.until("enrolment_started")
    invitations.cancel(roster, nia.id, actor="test")
    assert rig.until("enrolment_failed").reason == "interrupted"


def test_a_face_that_was_filed_before_a_crash_is_judged_at_the_start(
    start, roster, issued, verifier, cast
):
    outcome = submit(roster, issued, samples_of(verifier, cast["stranger"][:4]))
    start()
    wait_until(lambda: outcome() != "pending", 120)
    assert outcome() == "enrolled"
