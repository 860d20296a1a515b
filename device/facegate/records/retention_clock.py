"""The time by which old records are deleted, at a door, a hub or a console.

Between two readings, a clock that has leapt forward looks the same as a machine that has been off.
So any long gap counts only once the clock has gone on for another day without being put back.
"""

from contextlib import suppress
from pathlib import Path

import msgspec

from facegate.files import write_atomic
from facegate.records import Roster
from facegate.records.retention import DAY
from facegate.vault import VaultError

_FILE = "retention.json"
_USUAL_GAP = 4500.0  # Seconds. Each service applies retention at least every hour.


class _SavedReading(msgspec.Struct):
    time: float
    doubted: float = 0.0  # How many seconds of `time` come from gaps that do not count yet.
    doubted_since: float = 0.0


def retention_time(roster: Roster, now: float) -> float:
    """`now`, less any leap that may yet be corrected."""
    file = roster.state / _FILE
    last = _last_reading(file, roster, now)
    doubted = last.doubted if now < last.doubted_since + DAY else 0.0
    since, gap = last.doubted_since if doubted else now, now - last.time
    if not 0 <= gap <= _USUAL_GAP:
        doubted = max(0.0, doubted + gap)
    with suppress(OSError):  # The next reading then doubts all the more.
        write_atomic(file, msgspec.json.encode(_SavedReading(now, doubted, since)))
    return now - doubted


def _last_reading(file: Path, roster: Roster, now: float) -> _SavedReading:
    """Before the first, the log's latest entry stands for one."""
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(file.read_bytes(), type=_SavedReading)
    with suppress(VaultError):
        return _SavedReading(next((entry.time for entry in roster.vault.log.page(limit=1)), now))
    return _SavedReading(0.0)
