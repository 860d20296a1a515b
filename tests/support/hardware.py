"""A double of gpiod's lines, and a sink to wait on."""

import queue
import time
from collections import Counter


class Heard(queue.SimpleQueue):
    """A sink."""

    def __call__(self, event):
        self.put(event)

    def next(self):
        return self.get(timeout=60)


class Lines:
    """A gpiod.LineRequest of inputs, which hands out gpiod's own events."""

    def __init__(self, levels):
        self.levels = levels
        self._edges = []
        self._count = 0
        self._line_counts = Counter()

    def feed(self, edges):
        """Each is (line, active, seconds on the monotonic clock)."""
        from gpiod import EdgeEvent

        batch = []
        for line, active, at in edges:
            self._count += 2  # As when a line rings: the kernel skips a number, and loses nothing.
            self._line_counts[line] += 1
            kind = EdgeEvent.Type.RISING_EDGE if active else EdgeEvent.Type.FALLING_EDGE
            counts = self._count, self._line_counts[line]
            batch.append(EdgeEvent(kind.value, int(at * 1e9), line, *counts))
        self._edges.append(batch)

    def wait_edge_events(self, timeout=None):
        if not self._edges:
            time.sleep(timeout)
        return bool(self._edges)

    def read_edge_events(self, max_events=None):
        return self._edges.pop(0)

    def get_value(self, line):
        from gpiod.line import Value

        return Value(int(self.levels[line]))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass
