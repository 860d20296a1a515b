"""Attendance and the roll call at a hub, whose doors send their logs when they can."""

import time

from facegate import site_time
from facegate.fleet.protocol.messages import SILENCE_SECONDS
from facegate.operations.reports import attendance
from facegate.vault import LogEntry


def test_a_door_that_is_offline_is_named_and_its_late_entries_take_their_place(
    site, front, monkeypatch
):
    def inside():
        return [(p.person, p.door) for p in attendance.roll_call(site.roster, actor="test").inside]

    back, now = site.pair("back"), time.time()
    alice, bob = (site.roster.named(name).id for name in ("Alice", "Bob"))
    front.roster.vault.log.extend([LogEntry("left", alice, time=now - 60)])
    site.settle()
    back.roster.vault.log.extend(LogEntry("granted", each, time=now - 600) for each in (alice, bob))
    with monkeypatch.context() as patch:
        patch.setattr(site_time, "now", lambda: site.now + SILENCE_SECONDS)
        assert "back has not answered since" in " ".join(attendance.gaps(site.roster, now))
    assert inside() == []
    site.settle()
    assert inside() == [("Bob", "back")]
