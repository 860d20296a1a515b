"""Publish and subscribe between threads, in which the publisher never waits."""

import queue
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Generic, TypeVar

T = TypeVar("T")


class Broadcast(Generic[T]):
    """Passes what is published to whoever is listening. A slow listener misses some."""

    def __init__(self, backlog: int) -> None:
        self._backlog = backlog
        self._listeners: set[queue.Queue[T]] = set()

    def publish(self, item: T) -> None:
        for listener in self._listeners.copy():
            with suppress(queue.Full):
                listener.put_nowait(item)

    @contextmanager
    def listen(self, timeout: float) -> Iterator[Iterator[T | None]]:
        """All that is published from now on, with None after each quiet spell of `timeout`."""
        listener: queue.Queue[T] = queue.Queue(self._backlog)

        def items() -> Iterator[T | None]:
            while True:
                try:
                    yield listener.get(timeout=timeout)
                except queue.Empty:
                    yield None

        self._listeners.add(listener)
        try:
            yield items()
        finally:
            self._listeners.remove(listener)
