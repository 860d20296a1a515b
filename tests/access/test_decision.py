"""What the pages say of a person is what the door then does."""

from datetime import date
from itertools import product

import pytest

from facegate.access import messages as ev
from facegate.access.decision import Cardholder, Situation, best_case
from facegate.access.policy import Policy
from facegate.access.rules import Mode, Rules
from facegate.hardware.events import CardRead, KeyPress

SWITCHES = ("has_card", "has_face", "has_pin", "face_exempt", "suspended", "of_this_door")


def opens(policy, cardholder, events):
    """Whether the door unlocks for someone whose PIN and face, if they have them, are right."""
    while events:
        for action in policy.step(0, events.pop(0)):
            match action:
                case ev.PulseRelay():
                    return True
                case ev.LookUp():
                    pin_right = True if action.pin else None
                    events.insert(0, ev.LookUpResult(action.attempt, cardholder, pin_right))
                case ev.StartCapture() if cardholder.has_face:
                    events.insert(0, ev.FaceResult(action.attempt, cardholder.id))
    return False


@pytest.mark.parametrize("mode", Mode)
def test_the_best_case_is_what_the_policy_does(mode):
    card, pin = [CardRead("7")], [KeyPress(key) for key in "1234#"]
    admitted = 0
    for *switches, lockdown, trusted, until in product(
        *[(False, True)] * 8, (None, date(2020, 1, 1), date(2099, 1, 1))
    ):
        holder = Cardholder(
            id="ada", valid_until=until, **dict(zip(SWITCHES, switches, strict=True))
        )
        ways = [card * holder.has_card + pin * holder.has_pin, [ev.FaceInView(1)]]
        clock = ev.ClockReading(1.8e9, trusted, None)
        doors = [Policy(Rules(mode=mode), 0, clock, lockdown=lockdown) for _ in ways]
        situation = Situation(mode=mode, local_time=doors[0].context.local_time, lockdown=lockdown)
        opened = any(opens(door, holder, way) for door, way in zip(doors, ways, strict=True))
        assert opened == (best_case(holder, situation) is None), (holder, situation)
        admitted += opened
    assert admitted
