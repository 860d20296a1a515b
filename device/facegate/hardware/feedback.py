"""Play the signals on a two-colour light and a buzzer wired to GPIO lines."""

import time
from functools import partial

from facegate.hardware import gpio
from facegate.hardware.events import PartKind, Sink
from facegate.hardware.part_thread import PartThread
from facegate.hardware.settings import FeedbackSettings
from facegate.hardware.signals import PATTERNS, Feedback, Signal, SignalPlayer

_TICK = 0.05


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
