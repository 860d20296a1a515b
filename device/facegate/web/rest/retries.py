"""Idempotency keys: a retry gets the first answer again, and nothing is done twice.

Answers are kept only in memory, since they hold people's details. A refusal is not kept. The key
of a request that opens a door is also noted in the vault, so that it is never tried again.
"""

import hashlib
import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from flask import Response, g, request

from facegate.records import Roster
from facegate.records.door.door_store import DoorStore
from facegate.web.rest.problems import RequestError

HEADER = "Idempotency-Key"
KEY_PATTERN = "^[!-~]{8,128}$"
KEEP_SECONDS = 3600
MAX_KEPT = 2000  # For each token, so that a busy one cannot push out another's.


@dataclass
class _Try:
    request: bytes  # Its digest.
    started: float
    answer: tuple[bytes, int, list[tuple[str, str]]] | None = None


class Retries:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._tries: dict[str, dict[str, _Try]] = {}  # By actor, then by key, oldest first.
        self._lock = threading.Lock()

    def once(self, respond: Callable[[], Response], opening: Roster | None) -> Response:
        """The answer to this request: from `respond`, unless it has been answered before."""
        if not re.fullmatch(KEY_PATTERN, key := request.headers[HEADER]):
            raise RequestError(f"an {HEADER} is 8 to 128 characters, with no spaces", "use a UUID")
        sent = hashlib.sha256(f"{request.method} {request.full_path}\n".encode(errors="replace"))
        sent.update(request.get_data())
        this = _Try(sent.digest(), self._clock())
        with self._lock:
            self._forget_old(this.started)
            tries = self._tries.setdefault(g.actor, {})
            first = tries.setdefault(key, this)
        if first is not this:
            return _again(first, this)
        try:
            if opening is not None and not DoorStore(opening).use_up(f"{g.actor} {key}"):
                cause = f"this {HEADER} has been tried, so the door is left as it is"
                raise RequestError(cause, "read its state, and use a new key to open it", 409)
            response = respond()
        except BaseException:
            with self._lock:
                tries.pop(key, None)
            raise
        this.answer = response.get_data(), response.status_code, list(response.headers)
        return response

    def _forget_old(self, now: float) -> None:
        for tries in self._tries.values():
            while tries:
                key, oldest = next(iter(tries.items()))
                if len(tries) <= MAX_KEPT and now - oldest.started < KEEP_SECONDS:
                    break
                del tries[key]


def _again(first: _Try, this: _Try) -> Response:
    if first.request != this.request:
        raise RequestError(f"this {HEADER} was used for another request", "use a new one", 422)
    if first.answer is None:
        raise RequestError("the first try is still under way", "try again in a moment", 409)
    response = Response(*first.answer)
    response.headers["Idempotent-Replayed"] = "true"
    return response
