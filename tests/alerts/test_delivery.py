"""Nothing holds up an alarm or an event. The clock stands still, so what would wait never comes."""

import json
import threading
from contextlib import ExitStack

import pytest
from standardwebhooks import Webhook

from facegate import site_time
from facegate.alerts import delivery, webhook
from facegate.alerts.service import AlertService
from facegate.operations import alerts as operations
from facegate.operations.roles import Role
from facegate.vault import LogEntry
from tests.support.command import Facegate
from tests.support.receivers import receiver
from tests.support.rest import Api
from tests.support.waiting import wait_until
from tests.support.web import Console

ME = {"actor": "test"}


@pytest.fixture
def clock(monkeypatch):
    """Add to its one item to move the time."""
    now = [site_time.now()]
    monkeypatch.setattr(site_time, "now", lambda: now[0])
    return now


@pytest.fixture
def sender(roster, clock):
    return AlertService(roster.state)


def subscribe(roster, https, *events, name="Ops", **more):
    trust = https.pem.read_text()
    return operations.add(
        roster, name, https.url, signed=True, events=events, certificate=trust, **more, **ME
    )


def settle(sender, passes=1):
    for _ in range(passes):
        sender.step()
        sender.finish()


def taken(hook, feed="alerts"):
    bodies = map(json.loads, hook.taken)
    return [each for body in bodies if body["type"] == feed for each in body["data"]]


def alarms(hook):
    return [each["alarm"] for each in taken(hook)]


def alarm(roster, reason="forced_open", **details):
    roster.vault.log.append("alarm", reason=reason, **details)


def test_a_new_alarm_goes_at_once_after_any_number_of_messages(roster, sender, https, mail):
    subscribe(roster, https)
    operations.add(roster, "Mail", mail.url, **ME)
    for _ in range(delivery.BURST + 1):
        roster.vault.log.append("locked_out")
        settle(sender)
    assert len(mail.inbox) == len(https.posts) == delivery.BURST
    news = [("forced_open", "A"), ("forced_open", "A"), ("reader", "A"), ("reader", "B")]
    for number, (reason, door) in enumerate(news, delivery.BURST + 1):
        alarm(roster, reason, door=door)
        settle(sender)
        assert len(mail.inbox) == len(https.posts) == number
        assert (alarms(https)[-1], mail.inbox[-1]["Subject"][:15]) == (reason, "facegate: Alarm")


def test_a_new_alarm_goes_before_a_backlog_and_all_of_that_follows(roster, sender, https):
    subscribe(roster, https)
    roster.vault.log.extend([LogEntry("locked_out") for _ in range(1700)])
    alarm(roster)
    settle(sender)
    assert "forced_open" in alarms(https)
    settle(sender, 3)
    assert len({each["id"] for each in taken(https)}) == len(taken(https)) == 1701


def test_a_new_alarm_does_not_wait_for_a_retry_and_an_outage_loses_nothing(roster, sender, https):
    subscribe(roster, https)
    https.status = 503
    for door in "ABCDEF":
        alarm(roster, "tamper", door=door)
        settle(sender)
    https.status = 204
    alarm(roster)
    settle(restarted := AlertService(roster.state))
    assert alarms(https) == ["forced_open"]
    settle(restarted, 2)
    assert [each["door"] for each in taken(https)[1:]] == list("ABCDEF")
    assert len(https.taken) == 2


def test_an_alert_that_is_always_refused_holds_up_no_other(roster, sender, https, clock):
    subscribe(roster, https)
    https.refuses = lambda body: b"Odd" in body
    for door in "A", "B", "Odd", "C", "D", "E":
        alarm(roster, door=door)
    for _ in range(8):
        settle(sender)
        clock[0] += delivery.MAX_RETRY
    assert sorted(each["door"] for each in taken(https)) == list("ABCDE")
    [shown] = operations.status(roster).destinations
    assert (shown.waiting, "400" in shown.problem) == (1, True)


@pytest.mark.parametrize("most", [2000, 160])
def test_a_flapping_reader_makes_no_message_too_long(roster, sender, hook, monkeypatch, most):
    from apprise.plugins.custom_json import NotifyJSON

    monkeypatch.setattr(NotifyJSON, "body_maxlen", most)
    hook.status, hook.refuses = 200, lambda body: len(json.loads(body)["message"]) > most
    operations.add(roster, "Chat", hook.url.replace("http", "json"), **ME)
    for number in range(60):
        alarm(roster, "reader" if number != 7 else "fire", door=f"D{number}", problem="<@" * 150)
    settle(sender)
    [body] = hook.taken
    assert "D7: Alarm: fire" in json.loads(body)["message"].splitlines()[0]


def test_a_receiver_that_drips_has_one_deadline(roster, sender, https, monkeypatch):
    for module in delivery, webhook:
        monkeypatch.setattr(module, "DEADLINE", 0.5)
    subscribe(roster, https)
    https.drips = lambda body: True
    alarm(roster)
    settle(sender)
    assert "took over" in operations.status(roster).destinations[0].problem
    assert https.hung_up.wait(30)


def test_messages_that_hang_hold_up_no_alarm_here_or_elsewhere(roster, sender, https, mail):
    """More hang than Apprise's own pool has threads for on a Pi."""
    subscribe(roster, https, "granted")
    operations.add(roster, "Mail", mail.url, **ME)
    released = threading.Event()
    https.refuses = lambda body: b"forced_open" not in body and not released.wait(60)
    with ExitStack() as stack:
        stuck = stack.enter_context(receiver())
        stack.callback(released.set)
        stuck.open.clear()
        for number in range(10):
            url = stuck.url.replace("http", "json") + "&rto=60"
            operations.add(roster, f"Chat {number}", url, **ME)
        for event in "granted", "locked_out":
            roster.vault.log.append(event)
        sender.step()
        wait_until(lambda: len(https.posts) == 2 and len(stuck.posts) == 10 and mail.inbox, 60)
        alarm(roster)
        wait_until(lambda: sender.step() or (https.taken and len(mail.inbox) == 2), 60)
        assert alarms(https) == ["forced_open"]
        assert not stuck.taken
    sender.finish()


def test_a_private_certificate_is_trusted_only_once_it_is_given(roster, https, tmp_path):
    cli = Facegate(roster.state)
    cli.ok("alerts", "add", "Unknown", "--webhook", stdin=https.url)
    assert "private" in cli.refused("alerts", "test", "Unknown")
    saved = tmp_path / "saved.pem"
    saved.write_text("\ufeff" + https.pem.read_text(), newline="\r\n")
    adding = "alerts", "add", "--webhook", "--certificate", saved
    cli.ok(*adding, "Ops", stdin=https.url)
    cli.ok("alerts", "test", "Ops")
    assert [each["event"] for each in taken(https)] == ["test"]
    cli.ok(*adding, "Another name", stdin=https.url.replace("127.0.0.1", "localhost"))
    assert "TLS" in cli.refused("alerts", "test", "Another name")
    saved.write_text("hunter2")
    assert "PEM" in cli.refused(*adding, "Text", stdin=https.url)


def test_events_go_apart_with_external_ids_and_no_rate_limit(roster, sender, https):
    ann = roster.add({"name": "Ann", "external_id": "E1"}, **ME)
    secret = subscribe(roster, https, "granted", "denied").secret
    for _ in range(delivery.BURST + 2):
        roster.vault.log.append("granted", person=ann.id, factors="card+face", door="Gym")
        settle(sender)
    roster.vault.log.append("denied", reason="unknown_card", card="8071534")
    roster.vault.log.append("exit")
    roster.vault.log.append("locked_out", person=ann.id)
    settle(sender)
    *grants, denial = taken(https, "events")
    assert [(g["external_id"], g["person_id"], g["person"], g["door"]) for g in grants] == [
        ("E1", ann.id, None, "Gym")
    ] * (delivery.BURST + 2)
    assert (denial["details"], denial["alarm"]) == ({"reason": "unknown_card"}, None)
    assert [(a["event"], a["external_id"]) for a in taken(https)] == [("locked_out", None)]
    assert all(Webhook(secret).verify(body, dict(headers)) for headers, body in https.posts)


def test_an_event_that_waits_does_not_identify_someone_erased_since(roster, sender, https, clock):
    ann = roster.add({"name": "Ann", "external_id": "E1"}, **ME)
    subscribe(roster, https, "all", names=True)
    https.status = 503
    roster.vault.log.append("granted", person=ann.id)
    settle(sender)
    roster.remove(ann.id, **ME)
    roster.add({"name": "Bob", "external_id": "E1"}, **ME)
    https.status = 204
    settle(sender, 3)
    hers = [each for each in taken(https, "events") if each["person_id"] == ann.id]
    assert {(each["event"], each["person"], each["external_id"]) for each in hers} == {
        ("granted", None, None),
        ("person_removed", None, None),
    }


def test_every_interface_subscribes_and_refuses_what_would_not_work(roster, sender, https, mail):
    cli, console, pem = Facegate(roster.state), Console(roster), https.pem.read_text()
    options = "--webhook", "--events", "Granted,grnted", "--certificate", https.pem
    assert "grnted" in cli.ok("alerts", "add", "A", *options, stdin=https.url).err
    form = {"name": "B", "url": https.url, "webhook": "on", "certificate": pem}
    console.post("/settings/alerts", events="granted, denied", **form)
    body = {"name": "C", "url": https.url, "signed": True, "certificate": pem, "events": ["all"]}
    Api(console, Role.OWNER)("POST", "/alerts", body, 201)
    roster.vault.log.append("granted")
    settle(sender)
    assert [each["event"] for each in taken(https, "events")].count("granted") == 3
    adding = "alerts", "add", "X", "--events"
    assert "only a webhook" in cli.refused(*adding, "granted", stdin=mail.url)
    assert "https" in cli.refused(*adding, "granted", "--webhook", stdin="http://hook.invalid/")
    assert "list of events" in cli.refused(*adding, "let in!", "--webhook", stdin=https.url)
