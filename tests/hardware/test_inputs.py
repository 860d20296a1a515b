import time

import pytest

from facegate.hardware import gpio
from facegate.hardware.errors import HardwareError
from facegate.hardware.events import Input, InputChange, PartKind, PartStatus
from facegate.hardware.inputs import open_inputs
from facegate.hardware.settings import (
    FeedbackSettings,
    InputSettings,
    RelaySettings,
    WiegandSettings,
    check_wiring,
)
from facegate.hardware.simulated import SimulatedClock, SimulatedInputs
from tests.support.hardware import Heard, Lines


def story(name, changes, active=()):
    """What one input reports of these (time, level) changes."""
    clock, events = SimulatedClock(0), []
    inputs = SimulatedInputs(InputSettings(), clock, events.append, active)
    for at, level in changes:
        clock.advance_to(at)
        inputs.set(name, level)
    clock.advance_to(100)
    inputs.settle()
    return [event.active for event in events if event.input is name]


@pytest.mark.parametrize("name", Input)
def test_a_10_ms_glitch_is_ignored(name):
    assert True not in story(name, [(1, True), (1.01, False)])


def test_a_bouncing_press_counts_once():
    bounces = [(1 + n * 0.003, n % 2 == 0) for n in range(7)]
    assert story(Input.EXIT, [*bounces, (2, False)]) == [True, False]


def test_an_exit_button_that_starts_down_must_be_released_first():
    assert story(Input.EXIT, [], active=[Input.EXIT]) == []
    assert story(Input.EXIT, [(1, False), (1.01, True)], active=[Input.EXIT]) == []
    assert story(Input.EXIT, [(1, False), (2, True)], active=[Input.EXIT]) == [False, True]


def test_a_door_that_starts_open_says_so():
    assert story(Input.DOOR, [], active=[Input.DOOR]) == [True]


@pytest.fixture
def wired(monkeypatch):
    pytest.importorskip("gpiod")
    lines, sink, claims = Lines({17: False, 22: False}), Heard(), []

    def claim(active_low, **_):
        claims.append(active_low)
        if len(claims) == 1:
            raise HardwareError("busy")
        return lines

    monkeypatch.setattr(gpio, "claim_inputs", claim)
    inputs = open_inputs(InputSettings(exit=17, door=22), sink)
    assert sink.next().problem.cause == "busy"
    assert sink.next() == PartStatus("inputs", None, PartKind.WIRING)
    assert sink.next() == InputChange(Input.DOOR, False)
    assert claims[1] == {17: True, 22: False}  # A cut wire opens the door's contact, not the lock.
    yield lines, sink
    inputs.close()


def test_edges_read_late_are_judged_by_when_they_happened(wired):
    lines, sink = wired
    now = time.monotonic()
    lines.feed([(22, True, now), (22, False, now + 0.01), (17, True, now), (17, False, now + 0.2)])
    assert [sink.next(), sink.next()] == [InputChange(Input.EXIT, on) for on in (True, False)]


def test_a_last_edge_with_the_wrong_name_presses_nothing(wired):
    lines, sink = wired
    lines.levels[22] = True
    lines.feed([(17, True, time.monotonic() + 1), (22, True, time.monotonic())])
    assert sink.next() == InputChange(Input.DOOR, True)
    time.sleep(1.2)
    assert sink.empty()


def test_one_gpio_cannot_have_two_jobs():
    inputs, feedback = InputSettings(exit=17), FeedbackSettings(red=26)
    check_wiring(RelaySettings(), inputs, feedback, [WiegandSettings()])
    with pytest.raises(HardwareError, match=r"GPIO 27 is both relay\.gpio and d1 of reader 1"):
        check_wiring(RelaySettings(), inputs, feedback, [WiegandSettings(d1=27)])
