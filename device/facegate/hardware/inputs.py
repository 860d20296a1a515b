"""The exit button, doorbell, door contact, tamper switch and fire input, debounced."""

import time
from collections.abc import Mapping

from facegate.hardware import gpio
from facegate.hardware.events import Input, InputChange, PartKind, Sink
from facegate.hardware.part_thread import PartThread
from facegate.hardware.settings import InputSettings


class Debouncer:
    """Reports a level once it has held for `period`. It does no I/O and reads no clock.

    The door, tamper and fire inputs report the level that they start with. A button does
    not, and must be seen released first, so one that is stuck down never opens the door.
    """

    def __init__(self, levels: Mapping[Input, bool], period: float, now: float, sink: Sink) -> None:
        self._period = period
        self._sink = sink
        self._reported: dict[Input, bool] = {}
        self._levels = dict(levels)
        self._pending = {name: (level, now + period) for name, level in levels.items()}

    @property
    def due(self) -> float | None:
        """When `settle` next has something to do."""
        return min((due for _, due in self._pending.values()), default=None)

    def change(self, name: Input, active: bool, at: float) -> None:
        """Note the input's level at a moment. The same level again changes nothing."""
        self.settle(at)
        if self._levels.get(name) != active:
            self._levels[name] = active
            self._pending[name] = (active, at + self._period)

    def settle(self, now: float) -> None:
        for name, (active, due) in sorted(self._pending.items(), key=lambda item: item[1][1]):
            if due > now:
                break
            del self._pending[name]
            before, self._reported[name] = self._reported.get(name), active
            if active != before and not (name.is_button and before is None):
                self._sink(InputChange(name, active))


def open_inputs(settings: InputSettings, sink: Sink) -> PartThread:
    """Watch the inputs that `settings` names. A fault arrives as a `PartStatus` of "inputs"."""
    return PartThread(
        "inputs", PartKind.WIRING, sink, lambda thread: _watch(settings, sink, thread)
    )


def _watch(settings: InputSettings, sink: Sink, thread: PartThread) -> None:
    names = {line: name for name, line in settings.lines.items()}
    if not names:
        thread.sleep(3600)
        return
    low = {line: name.is_button != (name in settings.inverted) for line, name in names.items()}
    with gpio.claim_inputs(low, both_edges=True) as lines:
        thread.report(None)
        levels = {name: bool(lines.get_value(line).value) for line, name in names.items()}
        debouncer = Debouncer(levels, settings.debounce, time.monotonic(), sink)
        while not thread.stopping:
            if quiet := gpio.quiet_until(lines, debouncer.due):
                debouncer.settle(quiet)
                continue
            # The kernel's timestamps keep a glitch short however late this thread wakes.
            for edge in lines.read_edge_events():
                active = edge.event_type is edge.Type.RISING_EDGE
                debouncer.change(names[edge.line_offset], active, edge.timestamp_ns / 1e9)
            now = time.monotonic()
            if not lines.wait_edge_events(0):
                # The kernel names an edge by reading the pin afterwards, so in a burst the last
                # name can be wrong. The pin itself is the truth.
                for line, name in names.items():
                    debouncer.change(name, bool(lines.get_value(line).value), now)
