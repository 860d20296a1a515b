from facegate.operations import log
from facegate.operations.reports import event_feed
from facegate.vault import LogEntry
from tests.support.rest import Api
from tests.support.state import new_roster
from tests.support.web import Console


def follow(api, cursor=None, **query):
    events, more = [], True
    while more:
        page = api("GET", "/events", **query | ({"cursor": cursor} if cursor else {}))
        events, cursor, more = events + page["events"], page["cursor"], page["more"]
    return events, cursor


def test_the_cursor_gives_each_event_once(console, api):
    now = api("GET", "/events", cursor="end")
    assert (now["events"], now["more"]) == ([], False)
    added = [console.add(f"Person {n}") for n in range(7)]
    events, cursor = follow(api, now["cursor"], limit=3)
    assert [(e["person_id"], e["person"]) for e in events] == [(p.id, p.name) for p in added]
    assert follow(api, cursor) == ([], cursor)
    # An offline door's entry arrives late, with its own time.
    console.roster.vault.audit_entries([LogEntry("granted", details={"door": "Yard"}, time=1e9)])
    assert [event["event"] for event in follow(api, cursor)[0]] == ["granted"]
    assert len(follow(api, limit=4)[0]) == len(console.events())


def test_filters(console, api, monkeypatch):
    monkeypatch.setattr(event_feed, "_SCAN", 2)
    ada, _ = console.add("Ada"), console.add("Ben")
    console.roster.vault.audit_entries([LogEntry("exit", details={"door": "Yard"}, time=1e9)])
    for query, expected in (
        ({"person_id": ada.id}, ["person_added"]),
        ({"event": "exit, token_added"}, ["token_added", "exit"]),
        ({"door": "Yard"}, ["exit"]),
        ({"since": "2001-09-09T02:46:40+01:00", "until": "2002-01-01T00:00:00Z"}, ["exit"]),
    ):
        assert [event["event"] for event in follow(api, **query)[0]] == expected


def test_a_cursor_that_would_miss_events_is_refused(console, api, tmp_path):
    cursor = follow(api)[1]
    with new_roster(tmp_path / "other") as other:
        for name in "ABCD":
            other.add({"name": name}, actor="test")
        assert (
            "restored" in Api(Console(other))("GET", "/events", status=410, cursor=cursor)["cause"]
        )

    console.roster.vault.log.prune_older(1e12)
    log.append(console.roster, "exit", actor="test")
    assert [event["event"] for event in follow(api, cursor)[0]] == ["exit"]
    console.roster.vault.log.prune_older(1e12)
    assert "deleted" in api("GET", "/events", status=410, cursor=cursor)["cause"]
