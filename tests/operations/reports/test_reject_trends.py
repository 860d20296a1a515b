import time

from facegate.operations.reports.reject_trends import rising_retries
from facegate.records.retention import DAY
from facegate.vault import LogEntry

ME = {"actor": "test"}


def test_rising_retries_are_those_of_the_face_that_have_got_worse(roster):
    histories = {
        "Rising": "." * 40 + "..x." * 5,
        "Always poor": "..x." * 15,
        "Recovered": "..x." * 10 + "." * 20,
        "Out of hours": "." * 40 + "..h." * 5,
        "Enrolled again": "." * 40 + "xxxxxr..",
    }
    kinds = {
        ".": ("granted", {}),
        "x": ("denied", {"reason": "no_match"}),
        "h": ("denied", {"reason": "outside_schedule"}),
        "r": ("reenrolled", {}),
    }
    for name, history in histories.items():
        person = roster.add({"name": name}, **ME)
        roster.vault.log.extend(
            LogEntry(kinds[k][0], person.id, details=kinds[k][1]) for k in history
        )
    (trend,) = rising_retries(roster, time.time())
    assert (trend.person.name, trend.rate, trend.earlier) == ("Rising", 0.25, 0)
    assert rising_retries(roster, time.time() + 31 * DAY) == []
