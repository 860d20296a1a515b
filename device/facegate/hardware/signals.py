"""The signals of the light and buzzer: the pattern of each, and playing it on GPIO lines."""

import time
from collections.abc import Callable
from enum import StrEnum
from functools import partial
from typing import Literal, NamedTuple, Protocol

from facegate.hardware import gpio
from facegate.hardware.events import PartKind, Sink
from facegate.hardware.part_thread import PartThread
from facegate.hardware.settings import FeedbackSettings

_TICK = 0.05


class Signal(StrEnum):
    """What to show. Each lasts until the next; those whose pattern `lasts` end by themselves."""

    IDLE = "idle"
    ENTER_PIN = "enter_pin"
    AGREE = "agree"
    LOOK = "look"
    ADJUST = "adjust"  # The face cannot be used: come closer, uncover it, hold still.
    TURN_LEFT = "turn_left"
    TURN_RIGHT = "turn_right"
    GRANTED = "granted"
    WAIT = "wait"
    ENROLLED = "enrolled"  # And the door would admit them now.
    NOT_YET = "not_yet"  # Their face is saved, but the door would not.
    DENIED = "denied"
    LOCKED_OUT = "locked_out"
    LOCKDOWN = "lockdown"
    ALARM = "alarm"


class Feedback(Protocol):
    """Anything that shows signals: a wired light and buzzer, or a reader that has its own."""

    def show(self, signal: Signal) -> None:
        """Show a signal, without blocking. The one that is already active goes on unchanged."""

    def close(self) -> None: ...


class Pattern(NamedTuple):
    """How a signal looks and sounds. Times are in tenths of a second, as OSDP counts them."""

    colour: Literal["black", "green", "red", "amber"]
    lit: int = 1
    dark: int = 0
    beeps: int | None = 0  # None: until the next signal.
    beep: int = 1  # The length of each beep, and of the pause after it.
    lasts: int | None = None


PATTERNS = {
    Signal.IDLE: Pattern("black"),
    Signal.ENTER_PIN: Pattern("green", lit=5, dark=5, beeps=1),
    Signal.AGREE: Pattern("green", lit=2, dark=8, beeps=2),
    Signal.LOOK: Pattern("amber"),
    Signal.ADJUST: Pattern("amber", lit=2, dark=2),
    Signal.TURN_LEFT: Pattern("amber", lit=1, dark=9, beeps=1, beep=2),
    Signal.TURN_RIGHT: Pattern("amber", lit=9, dark=1, beeps=2, beep=2),
    Signal.GRANTED: Pattern("green", beeps=1, beep=6),
    Signal.WAIT: Pattern("amber", lit=5, dark=5),
    Signal.ENROLLED: Pattern("green", lit=1, dark=1, beeps=2, lasts=30),
    Signal.NOT_YET: Pattern("red", lit=1, dark=4, beeps=2, beep=4, lasts=30),
    Signal.DENIED: Pattern("red", beeps=3, lasts=20),
    Signal.LOCKED_OUT: Pattern("red", lit=2, dark=2, beeps=5, lasts=40),
    Signal.LOCKDOWN: Pattern("red"),
    Signal.ALARM: Pattern("red", lit=5, dark=5, beeps=None, beep=5),
}


class ActiveSignal(NamedTuple):
    signal: Signal
    since: float


class SignalPlayer:
    """A part that shows signals. `serve` runs on its `PartThread`, and plays the `active` one."""

    def __init__(
        self,
        part: str,
        kind: PartKind,
        sink: Sink,
        serve: Callable[["SignalPlayer", PartThread], None],
    ) -> None:
        self.active = ActiveSignal(Signal.IDLE, time.monotonic())
        self._thread = PartThread(part, kind, sink, partial(serve, self))

    def close(self) -> None:
        self._thread.close()

    def show(self, signal: Signal) -> None:
        if signal is not self.active.signal or PATTERNS[signal].lasts:
            self.active = ActiveSignal(signal, time.monotonic())


def outputs(signal: Signal, elapsed: float) -> set[str]:
    """Which of green, red and buzzer are on, `elapsed` seconds into a signal."""
    pattern, tenths = PATTERNS[signal], int(elapsed * 10)
    on: set[str] = set()
    if pattern.lasts is not None and tenths >= pattern.lasts:
        return on
    if tenths % (pattern.lit + pattern.dark) < pattern.lit:
        on = {light for light in ("green", "red") if pattern.colour in (light, "amber")}
    beep, pause = divmod(tenths // pattern.beep, 2)
    if not pause and (pattern.beeps is None or beep < pattern.beeps):
        on.add("buzzer")
    return on


def open_feedback(settings: FeedbackSettings, sink: Sink) -> Feedback:
    """Open the light and buzzer. A fault arrives as a `PartStatus`, and never stops the door."""
    return SignalPlayer("light and buzzer", PartKind.WIRING, sink, partial(_play, settings))


def _play(settings: FeedbackSettings, signals: SignalPlayer, thread: PartThread) -> None:
    if not (wired := settings.lines):
        thread.sleep(3600)
        return
    with gpio.claim_outputs(wired.values(), active_low=settings.active_low) as lines:
        from gpiod.line import Value

        def drive(on: set[str]) -> None:
            lines.set_values({line: Value(int(name in on)) for name, line in wired.items()})

        thread.report(None)
        driven: set[str] = set()
        while not thread.stopping:
            signal, since = signals.active
            if (on := outputs(signal, time.monotonic() - since)) != driven:
                drive(driven := on)
            thread.sleep(_TICK)
        drive(set())
