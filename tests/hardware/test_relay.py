"""The kernel's side of the relay is tested on the emulated Pi, in tests/system."""

import msgspec
import pytest

from facegate.hardware.errors import HardwareError
from facegate.hardware.relay import KernelRelay
from facegate.hardware.settings import RelaySettings
from facegate.hardware.signals import Signal, outputs
from facegate.hardware.simulated import SimulatedClock, SimulatedRelay


@pytest.fixture
def led(tmp_path):
    folder = tmp_path / "facegate-relay-27"
    folder.mkdir()
    files = {"trigger": "none [pattern]", "pattern": "", "repeat": "-1", "brightness": "0"}
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def test_a_pulse_is_one_request_to_the_timer(led):
    KernelRelay(RelaySettings(), led.parent).pulse(2.5)
    written = [(led / name).read_text().strip() for name in ("pattern", "repeat", "brightness")]
    assert written == ["1 2500 1 0 0 1000 0 0", "1", "0"]


@pytest.mark.parametrize("seconds", [0, -1, 121, float("inf"), float("nan")])
def test_no_pulse_is_unbounded(led, seconds):
    with pytest.raises(HardwareError, match="up to 120 seconds"):
        KernelRelay(RelaySettings(), led.parent).pulse(seconds)
    assert (led / "pattern").read_text() == ""


def test_a_relay_that_the_kernel_does_not_time_is_refused(led):
    with pytest.raises(HardwareError, match=r"no relay on GPIO 26.*reboot"):
        KernelRelay(RelaySettings(gpio=26), led.parent)
    (led / "trigger").write_text("[none] transient")
    with pytest.raises(HardwareError, match="ledtrig-pattern"):
        KernelRelay(RelaySettings(), led.parent)


def test_a_pin_that_is_high_at_power_on_is_refused():
    with pytest.raises(msgspec.ValidationError, match=">= 9"):
        msgspec.convert({"gpio": 4}, RelaySettings)


def test_the_twin_ends_extends_and_cancels_pulses():
    clock = SimulatedClock(0)
    relay = SimulatedRelay(clock.monotonic)
    for at, seconds in [(1, 2), (10, 5), (12, 5), (20, 5)]:
        clock.advance_to(at)
        relay.pulse(seconds)
    assert (relay.unlocked, relay.due, relay.history[-1]) == (True, 25, (20, True))
    clock.advance_to(21)
    relay.lock()
    assert relay.history == list(zip([1, 3, 10, 17, 20, 21], [True, False] * 3, strict=True))


def test_no_two_signals_look_alike_even_without_a_buzzer():
    def lights(signal):
        return tuple(frozenset(outputs(signal, n / 10 + 0.01) - {"buzzer"}) for n in range(60))

    assert len({lights(signal) for signal in Signal}) == len(Signal)


def test_a_denial_is_three_beeps_and_then_over():
    buzzing = ["buzzer" in outputs(Signal.DENIED, n / 10 + 0.01) for n in range(8)]
    assert buzzing == [True, False, True, False, True, False, False, False]
    assert outputs(Signal.DENIED, 1.9) == {"red"}
    assert outputs(Signal.DENIED, 2.1) == set()
