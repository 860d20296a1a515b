"""Runs on the emulated Pi 3, and prints what the real GPIO driver did as one line of JSON."""

import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

from facegate.hardware.inputs import open_inputs
from facegate.hardware.readers.opening import open_reader
from facegate.hardware.relay import open_relay
from facegate.hardware.settings import (
    FeedbackSettings,
    InputSettings,
    RelaySettings,
    WiegandSettings,
)
from facegate.hardware.signals import Signal, open_feedback

TRACE = Path("/sys/kernel/tracing/trace")
OPEN = """
from facegate.hardware.relay import open_relay
from facegate.hardware.settings import RelaySettings
relay = open_relay(RelaySettings())
"""
OPEN_HOURS = """
import threading, time
from facegate.access import messages as ev
from facegate.access.policy import Policy
from facegate.access.rules import Rules
from facegate.schedule import Schedule

def run(event):
    rules = Rules(open_hours="Shop", first_person_in=False)
    policy = Policy(rules, time.monotonic(), ev.ClockReading(1.8e9, True))
    while True:
        for action in policy.step(time.monotonic(), event):
            if isinstance(action, ev.PulseRelay):
                relay.pulse(action.seconds)
            elif isinstance(action, ev.Relock):
                relay.lock()
        event = None
        time.sleep(max(policy.due - time.monotonic(), 0))

hours = ev.OpenHours(Schedule.parse("Shop", "Daily 00:00-24:00"))
threading.Thread(target=run, args=[hours]).start()
time.sleep(11)
"""
BY_HAND = """
from facegate.hardware.gpio import claim_outputs
from gpiod.line import Value
lines = claim_outputs([20], active_low=False)
lines.set_value(20, Value.ACTIVE)
"""


def high(gpio):
    """The pin's level, from the chip's register."""
    pins = next(Path("/sys/kernel/debug/pinctrl").glob("*gpio*/pins")).read_text()
    return re.search(rf"^pin {gpio} .* in (hi|lo)", pins, re.MULTILINE)[1] == "hi"


def writes(gpio):
    """Every write to the pin since the last call, as (seconds, level): no blip can hide."""
    found = re.findall(rf"([\d.]+): gpio_value: {512 + gpio} set (\d)", TRACE.read_text())
    TRACE.write_text("")
    return [(float(at), int(level)) for at, level in found]


def child(code):
    program = f"{code}\nprint(flush=True)\nimport time; time.sleep(600)"
    process = subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE)
    assert process.stdout.readline()
    return process


def struck(code, blow, gpio):
    process = child(code)
    process.send_signal(blow)
    time.sleep(0.3)
    after_blow = high(gpio)
    time.sleep(5)
    seen = {"after_blow": after_blow, "in_the_end": high(gpio), "writes": writes(gpio)}
    process.kill()
    process.wait()
    return seen


def until(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def relay_stories():
    for _ in range(3):
        starter = child(OPEN)
        starter.kill()
        starter.wait()
    yield "starts", {"writes": writes(27), "in_the_end": high(27)}
    for blow in (signal.SIGKILL, signal.SIGSTOP):
        yield blow.name, struck(OPEN + "relay.pulse(3)", blow, 27)
        yield f"open_hours_{blow.name}", struck(OPEN + OPEN_HOURS, blow, 27)
    yield "by_hand", struck(BY_HAND, signal.SIGKILL, 20)

    relay = open_relay(RelaySettings())
    relay.pulse(100)
    was_unlocked = until(lambda: relay.unlocked and high(27))
    relay = open_relay(RelaySettings())
    time.sleep(0.1)  # The kernel starts a pattern at its next tick.
    yield "restart", {"before": was_unlocked, "after": relay.unlocked or high(27)}

    relay.pulse(100)
    was_unlocked = until(lambda: high(27))
    trigger = Path("/sys/class/leds/facegate-relay-27/trigger")
    trigger.write_text("transient")
    yield "stopped", {"before": was_unlocked, "after": high(27)}

    trigger.write_text("pattern")  # Newly selected, it would repeat a pattern for ever.
    writes(27)
    relay.pulse(100)
    time.sleep(0.5)
    relay.pulse(1)
    time.sleep(4)
    yield "replaced", {"writes": writes(27), "in_the_end": high(27)}


def other_stories():
    events = []
    feedback = open_feedback(FeedbackSettings(green=25, red=26), events.append)
    feedback.show(Signal.GRANTED)
    green = until(lambda: high(25)) and not high(26)
    feedback.close()
    yield "light", {"green": green, "after": high(25)}

    parts = [
        open_inputs(InputSettings(exit=17, door=22), events.append),
        open_reader(WiegandSettings(), events.append),
        open_reader(WiegandSettings(d0=27, d1=12), events.append),
    ]
    until(lambda: len(events) >= 2)
    time.sleep(1)
    yield "claims", {"events": sorted(map(repr, events)), "lines": claimed()}
    for part in parts:
        part.close()


def claimed():
    listing = Path("/sys/kernel/debug/gpio").read_text()
    return sorted(int(n) - 512 for n in re.findall(r"gpio-(\d+) .*\|facegate +\) in", listing))


print("RESULT", json.dumps(dict([*relay_stories(), *other_stories()])), flush=True)
