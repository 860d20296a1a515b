"""Doors' logs, merged into the hub's."""

import math
import time

import pytest

from facegate.fleet.protocol import log_sync
from facegate.fleet.protocol.messages import Events, LogCursor, Logged
from facegate.vault import LogEntry, LogFilter


def happen(door, numbers, when=None):
    door.roster.vault.log.extend(
        LogEntry("exit", details={"n": n}, time=when or time.time()) for n in numbers
    )


def merged(site):
    return [entry.details["n"] for entry in site.hub.log("exit")]


def test_events_keep_their_time_and_person_and_gain_their_door(site, front):
    alice, visitor = site.roster.named("Alice"), front.roster.add({"name": "V"}, actor="test")
    front.roster.vault.log.extend(
        [
            LogEntry("denied", alice.id, "door", {"reason": "no_match", "door": "back"}, 1.8e9),
            LogEntry("denied", visitor.id, "door", {}, 1.8e9),
        ]
    )
    site.settle()
    log = site.roster.vault.log
    first, second = log.entries(LogFilter(events=("denied",), door="front"))
    assert (first.person, first.time, first.details["reason"]) == (alice.id, 1.8e9, "no_match")
    assert (second.person, second.details["local_person"]) == (None, visitor.id)
    assert site.hub.log("person_synced", "events_missing") == []
    assert site.roster.vault.verify_log()


def test_each_event_arrives_once_through_outages_losses_and_repeats(site, front):
    total = 2 * log_sync.BATCH + 50
    site.disconnect(front)
    happen(front, range(total - 10))
    site.away.clear()
    site.lose = lambda message: len(site.history) % 3 == 0
    for number in range(total - 10, total):
        happen(front, [number])
        (front if number % 2 else site.hub).restart()
        site.turn(front)
        site.turn(site.hub)
    site.lose = lambda message: False
    site.wait(2)
    for message in list(site.history):
        site.publish(message)
    site.wait(1)
    assert merged(site) == list(range(total))
    assert site.status("front").events_missing == 0


def test_events_pruned_before_they_were_sent_are_a_gap(site, front):
    site.disconnect(front)
    happen(front, range(5))
    happen(front, [5], when=time.time() + 100)
    front.roster.vault.log.prune_older(time.time() + 50)
    site.away.clear()
    site.settle()
    [gap] = site.hub.log("events_missing")
    assert (gap.details["count"], gap.details["reason"], gap.details["door"]) == (
        5,
        "pruned",
        "front",
    )
    assert (merged(site), site.status("front").events_missing) == ([5], 5)


def test_an_entry_altered_at_the_door_is_a_gap(site, front):
    happen(front, range(3))
    front.roster.vault.log_database.run(
        "UPDATE entries SET actor = 'x' WHERE details = '{\"n\":1}'"
    )
    site.settle()
    assert merged(site) == [0, 2]
    assert [entry.details["reason"] for entry in site.hub.log("events_missing")] == ["altered"]


@pytest.mark.parametrize("keep", ["back_up", "copy"])
@pytest.mark.parametrize("since", [2, 20])
def test_a_door_whose_log_went_back_repeats_and_skips_nothing(site, front, keep, since):
    happen(front, [0])
    restore = getattr(front, keep)()
    happen(front, range(1, 10))
    site.settle()
    restore()
    stale_clock = 1e9 if keep == "back_up" else None
    happen(front, range(10, 10 + since), stale_clock)
    site.wait(1)
    happen(front, [10 + since])
    site.wait(1)
    assert merged(site) == list(range(11 + since))
    assert len(site.hub.log("door_log_rewound")) == 1


def test_a_restored_hub_gets_its_doors_events_back(site, front):
    happen(front, [0])
    site.settle()
    restore = site.hub.back_up()
    happen(front, [1, 2])
    site.settle()
    restore()
    site.wait(1)
    assert merged(site) == [0, 1, 2]


def test_a_door_cannot_put_escapes_or_impossible_times_into_the_hubs_log():
    entries = [
        Logged(1, math.nan, "exit", None, "door", {}, True),
        Logged(2, 5.0, "a\x1b[2J", None, "b\n", {"c\r": "d\x07"}, True),
    ]
    gap, entry = log_sync.merge(LogCursor(), Events(LogCursor(), False, entries), "front").entries
    assert gap.event == "events_missing"
    assert all(
        map(str.isprintable, (entry.event, entry.actor, *entry.details, *entry.details.values()))
    )


@pytest.mark.parametrize("whose", ["hub", "front"])
def test_a_damaged_log_holds_up_no_removal(site, front, whose):
    machine = site.doors.get(whose, site.hub)
    machine.roster.vault.log_database.run("DROP TABLE entries")
    site.roster.remove(site.roster.named("Bob").id, actor="test")
    site.settle()
    assert (front.names(), site.status().pending) == (["Alice"], [])
    assert ("damaged" in (site.status("front").problem or "")) == (whose == "front")
