import json
import logging
import subprocess
import sys
import time

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from facegate import site_time
from facegate.alerts import delivery, service
from facegate.alerts.destinations import DestinationStore
from facegate.alerts.service import AlertService
from facegate.daemon.client import DoorClient
from facegate.operations import alerts as operations
from facegate.operations import keys, log
from facegate.records.door import bundle_needs
from facegate.vault import VaultError
from tests.support.command import Facegate
from tests.support.state import on_disk, sql
from tests.support.web import Console

ME = {"actor": "test"}


@pytest.fixture
def later(monkeypatch):
    def later(seconds):
        now = site_time.now
        monkeypatch.setattr(site_time, "now", lambda: now() + seconds)

    return later


def send(state, sender=None):
    """One pass, by default of a service that has just started."""
    sender = sender or AlertService(state)
    sender.step()
    sender.finish()
    sender.upkeep()


def alarm(roster, reason="forced_open", **details):
    roster.vault.log.append("alarm", reason=reason, **details)


def received(hook, field="event"):
    return [[alert[field] for alert in json.loads(body)["data"]] for _, body in hook.posts]


def eventually(condition):
    deadline = time.monotonic() + 40
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_webhook_is_signed_and_hears_each_new_alert_once(roster, hook):
    alarm(roster, "tamper")
    secret = operations.add(roster, "Ops", hook.url, signed=True, **ME).secret
    ann = roster.add({"name": "Ann Sample"}, **ME)
    roster.vault.log.append("started", name="Front door")
    alarm(roster)
    roster.vault.log.append("granted", person=ann.id)
    roster.vault.log.append("locked_out", person=ann.id, failures=5)
    roster.vault.audit("door_silent", actor="hub", door="Shed")
    send(roster.state)
    send(roster.state)
    assert received(hook) == [["alarm", "locked_out", "door_silent"]]
    assert received(hook, "door") == [["Front door", "Front door", "Shed"]]
    [(headers, body)] = hook.posts
    assert b"Ann" not in body
    assert ann.id.encode() not in body
    assert Webhook(secret).verify(body, dict(headers))["data"][0]["alarm"] == "forced_open"
    with pytest.raises(WebhookVerificationError):
        Webhook(secret).verify(body.replace(b"Shed", b"Barn"), dict(headers))


def test_mail_names_people_if_told_to_and_keeps_text_as_text(roster, mail):
    operations.add(roster, "Mail", mail.url, names=True, **ME)
    zoe = roster.add({"name": "Zoë <b>& @everyone"}, **ME)
    roster.vault.log.append("locked_out", person=zoe.id, door="Lab\r\nBcc: x@example.org")
    send(roster.state)
    [message] = mail.inbox
    assert message["Subject"] == "facegate: Locked out after failed attempts"
    assert message["Bcc"] is None
    text = message.get_body(("plain", "html")).get_content()
    assert "Zoë" in text
    for part in message.walk():
        if not part.is_multipart():
            assert "<b>" not in part.get_content()
            assert "@everyone" not in part.get_content()


@pytest.mark.parametrize("status", [500, 307])
def test_a_failure_is_retried_later_and_across_restarts(roster, hook, later, status):
    operations.add(roster, "Ops", hook.url, signed=True, **ME)
    hook.status = status
    alarm(roster)
    send(roster.state)
    [shown] = operations.status(roster).destinations
    assert (shown.waiting, str(status) in shown.problem) == (1, True)
    hook.status = 204
    send(roster.state)
    assert len(hook.posts) == 1
    later(delivery.FIRST_RETRY)
    send(roster.state)
    assert len(hook.posts) == 2
    assert hook.posts[0][1] == hook.posts[1][1]
    [shown] = operations.status(roster).destinations
    assert (shown.waiting, shown.problem) == (0, None)


def test_a_flood_is_rate_limited_and_hides_no_other_alarm(roster, mail, later):
    operations.add(roster, "Mail", mail.url, **ME)
    sender = AlertService(roster.state)
    for _ in range(delivery.BURST + 2):
        alarm(roster, "reader")
        send(roster.state, sender)
    assert len(mail.inbox) == delivery.BURST
    for reason in ["reader"] * 20 + ["fire"] + ["reader"] * 20:
        alarm(roster, reason)
    send(roster.state, sender)
    text = " ".join(mail.inbox[-1].get_body(("plain", "html")).get_content().split())
    assert mail.inbox[-1]["Subject"] == "facegate: Alarm, and 42 more"
    assert text.index("fire") < text.index("reader") < text.index("41 more")
    roster.vault.log.append("alarm_cleared", reason="fire")
    send(roster.state, sender)
    assert len(mail.inbox) == delivery.BURST + 1
    later(delivery.BURST_SECONDS)
    send(roster.state, sender)
    assert mail.inbox[-1]["Subject"] == "facegate: Alarm cleared"


def test_a_destination_that_hangs_holds_up_nothing_else(roster, hook, mail):
    operations.add(roster, "A hook", hook.url, signed=True, **ME)
    operations.add(roster, "Mail", mail.url, **ME)
    hook.open.clear()
    alarm(roster)
    state, sender = roster.state, AlertService(roster.state)
    roster.vault.close()
    sender.step()
    eventually(lambda: mail.inbox and hook.posts)
    keys.rotate(state, **ME)  # This needs the folder to itself.
    hook.open.set()
    sender.finish()


def test_nothing_is_repeated_while_progress_cannot_be_saved(roster, hook, monkeypatch):
    def full(*_):
        raise VaultError("the disk is full")

    operations.add(roster, "Ops", hook.url, signed=True, **ME)
    monkeypatch.setattr(DestinationStore, "save_progress", full)
    alarm(roster)
    sender = AlertService(roster.state)
    for _ in range(3):
        with pytest.raises(VaultError):
            send(roster.state, sender)
    eventually(lambda: hook.posts)
    assert len(hook.posts) == 1


def test_alerts_go_on_in_a_restarted_log(roster, hook):
    operations.add(roster, "Ops", hook.url, signed=True, **ME)
    for _ in range(5):
        alarm(roster)
    send(state := roster.state)
    roster.vault.close()
    sql(state / "log.db", "DELETE FROM entries WHERE sequence = 2")
    log.restart(state, **ME)
    send(state)
    assert received(hook)[1:] == [["log_restarted"]]


def test_a_lone_door_that_stops_answering_is_reported_once(roster, hook, monkeypatch):
    monkeypatch.setattr(service, "SILENCE_SECONDS", 0)
    operations.add(roster, "Ops", hook.url, signed=True, **ME)
    send(roster.state)
    assert log.page(roster, log.select(events=["door_silent"]), 5) == []
    bundle_needs.note(roster.state, None)
    for _ in range(3):
        send(roster.state)
    monkeypatch.setattr(DoorClient, "status", lambda _: None)
    for _ in range(3):
        send(roster.state)
    assert received(hook) == [["door_silent"], ["door_back"]]


def test_the_commands_show_and_store_no_secret(roster, hook, mail, caplog):
    caplog.set_level(logging.DEBUG, "apprise")
    cli = Facegate(roster.state)
    secret = cli.ok("alerts", "add", "Ops", "--webhook", stdin=hook.url).out.strip()
    assert "Nothing is sent until" in cli.ok("alerts", "add", "Mail", stdin=mail.url).err
    for name in "ops", "mail":
        cli.ok("alerts", "test", name)
    assert (received(hook), len(mail.inbox)) == ([["test"]], 1)
    hook.status, mail.reply = 403, "550 no hunter2 here"
    alarm(roster)
    send(roster.state)
    said = [
        cli.refused("alerts", "test", "ops"),
        cli.refused("alerts", "test", "mail"),
        cli.refused("alerts", "add", "X", stdin="nonsense://hunter2"),
        cli.refused("alerts", "add", "X", "--webhook", stdin="http://[hunter2"),
        cli.refused("alerts", "add", "mailto://hunter2", stdin=mail.url),
        cli.refused("alerts", "add", "OPS", stdin=mail.url),
        cli.ok("alerts", "list").out,
        cli.ok("alerts", "list", "--json").out,
        cli.ok("log").out,
        caplog.text,
        on_disk(roster.state).decode("latin-1"),
    ]
    assert "403" in said[0]
    assert not [text for text in said if "hunter2" in text or secret in text]
    cli.ok("alerts", "remove", "ops")
    assert [d["name"] for d in cli.ok("alerts", "list", "--json").json["destinations"]] == ["Mail"]


def test_the_console_adds_tests_and_removes(roster, hook):
    console = Console(roster)
    added = console.post("/settings/alerts", name="<i>Ops", url=hook.url, webhook="on")
    assert "whsec_" in added.text
    console.post("/settings/alerts/test", name="<i>Ops")
    assert received(hook) == [["test"]]
    page = console.page("/settings/alerts")
    assert "&lt;i&gt;Ops" in page
    assert "is not running" in page
    assert "hunter2" not in page
    console.post("/settings/alerts/remove", name="<i>Ops")
    assert operations.status(roster).destinations == []


def test_the_service_and_log_follow_as_processes(roster, hook):
    operations.add(roster, "Ops", hook.url, signed=True, **ME)
    command = [sys.executable, "-m", "facegate", "--state", roster.state]
    follow = [*command, "log", "--follow", "--json", "--event", "alarm"]
    alarm(roster, "tamper")
    with (
        subprocess.Popen([*command, "alerts", "run"]) as sender,
        subprocess.Popen(follow, stdout=subprocess.PIPE) as follower,
    ):
        try:
            assert b"tamper" in follower.stdout.readline()
            eventually(lambda: hook.posts)
            assert b"already" in subprocess.run(sender.args, capture_output=True).stderr
            roster.vault.log.append("exit")
            alarm(roster, "fire")
            assert b"fire" in follower.stdout.readline()
            eventually(lambda: len(hook.posts) == 2)
        finally:
            sender.terminate()
            follower.terminate()
    assert (sender.returncode, received(hook, "alarm")) == (0, [["tamper"], ["fire"]])
