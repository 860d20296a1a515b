"""Simulated hardware, which runs on any machine and records what it was told, and when.

The simulated camera is in `recording`, apart because it needs OpenCV.
"""

from collections import deque
from collections.abc import Callable, Iterable

from facegate.cards import canonical
from facegate.hardware.clock import Clock, check_time
from facegate.hardware.events import CardRead, Input, KeyPress, PanelReceipt, Sink
from facegate.hardware.inputs import Debouncer
from facegate.hardware.phrases import PHRASES
from facegate.hardware.relay import check_pulse
from facegate.hardware.settings import InputSettings
from facegate.hardware.signals import PATTERNS, Signal
from facegate.site_time import TimeSource

_HISTORY = 10_000  # Entries kept, so that a long run's memory stays flat.


class SimulatedClock:
    """A clock that moves only when told to."""

    def __init__(self, now: float, source: TimeSource | None = TimeSource.NTP) -> None:
        self.source = source
        self._elapsed = 0.0
        self._started = now

    def monotonic(self) -> float:
        return self._elapsed

    def now(self) -> float:
        return self._started + self._elapsed

    def set(self, now: float) -> None:
        check_time(now)
        self.jump(now)
        self.source = TimeSource.ADMINISTRATOR

    def jump(self, now: float) -> None:
        """Move the wall clock alone, as a fault would."""
        self._started = now - self._elapsed

    def advance_to(self, monotonic: float) -> None:
        self._elapsed = max(self._elapsed, monotonic)


class SimulatedRelay:
    """A relay that ends each pulse by itself, as the kernel's timer does."""

    def __init__(self, monotonic: Callable[[], float]) -> None:
        self._monotonic = monotonic
        self._edges: deque[tuple[float, bool]] = deque(maxlen=_HISTORY)

    @property
    def due(self) -> float | None:
        """When the pulse under way ends."""
        return self._edges[-1][0] if self.unlocked else None

    @property
    def unlocked(self) -> bool:
        return bool(self._edges) and self._monotonic() < self._edges[-1][0]

    @property
    def history(self) -> list[tuple[float, bool]]:
        """Each change of the pin so far, as (time, unlocked)."""
        return list(self._edges)[: -1 if self.unlocked else None]

    def pulse(self, seconds: float) -> None:
        check_pulse(seconds)
        now = self._monotonic()
        if self.unlocked:
            self._edges.pop()
        else:
            self._edges.append((now, True))
        self._edges.append((now + seconds, False))

    def lock(self) -> None:
        if self.unlocked:
            self._edges[-1] = (self._monotonic(), False)


class SimulatedInputs:
    """Switches behind the real debouncer. Call `settle` when the clock reaches `due`."""

    def __init__(
        self, settings: InputSettings, clock: Clock, sink: Sink, active: Iterable[Input] = ()
    ) -> None:
        self._clock = clock
        levels = dict.fromkeys(Input, False) | dict.fromkeys(active, True)
        settled_since = clock.monotonic() - 2 * settings.debounce
        self._debouncer = Debouncer(levels, settings.debounce, settled_since, sink)
        self.settle()

    @property
    def due(self) -> float | None:
        return self._debouncer.due

    def set(self, name: Input, active: bool) -> None:
        self._debouncer.change(name, active, self._clock.monotonic())

    def settle(self) -> None:
        self._debouncer.settle(self._clock.monotonic())


class SimulatedFeedback:
    """A light and buzzer that keep a history of their signals."""

    def __init__(self, monotonic: Callable[[], float]) -> None:
        self._monotonic = monotonic
        self.history: deque[tuple[float, Signal]] = deque(maxlen=_HISTORY)

    def show(self, signal: Signal) -> None:
        active = self.history[-1][1] if self.history else Signal.IDLE
        if signal is not active or PATTERNS[signal].lasts:
            self.history.append((self._monotonic(), signal))

    def close(self) -> None:
        pass


class SimulatedSpeaker:
    """A speaker that keeps a history of the phrases that it was asked to say."""

    def __init__(self, monotonic: Callable[[], float]) -> None:
        self._monotonic = monotonic
        self.history: deque[tuple[float, str]] = deque(maxlen=_HISTORY)

    def say(self, phrase: str) -> None:
        if phrase in PHRASES:
            self.history.append((self._monotonic(), phrase))

    def close(self) -> None:
        pass


class SimulatedPanel:
    """A panel that receives each card at once, while it is `online`."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self.online = True
        self.tampered = False
        self.cards: deque[str] = deque(maxlen=_HISTORY)

    def send_card(self, attempt: int, bits: str) -> None:
        if self.online:
            self.cards.append(bits)
        self._sink(PanelReceipt(attempt, self.online))

    def set_tamper(self, active: bool) -> None:
        self.tampered = active

    def close(self) -> None:
        pass


class SimulatedReader(SimulatedFeedback):
    """A reader with a keypad and a light."""

    def __init__(self, monotonic: Callable[[], float], sink: Sink) -> None:
        super().__init__(monotonic)
        self._sink = sink

    def present(self, card: str) -> None:
        number = canonical(card)
        self._sink(CardRead(number, f"{int(number):032b}"))

    def press(self, keys: str) -> None:
        for key in keys:
            self._sink(KeyPress(key))
