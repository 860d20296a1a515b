"""Waiting for other threads and processes, with room for a loaded machine."""

import time


def wait_until(condition, seconds=120, every=0.02):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(every)
    return value
