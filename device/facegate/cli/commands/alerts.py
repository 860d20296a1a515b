"""`facegate alerts`: send alarms, lockouts and silent doors to mail, chat, push and webhooks."""

import logging
import signal
from argparse import ArgumentParser
from pathlib import Path

from facegate.alerts import service
from facegate.cli.actions import Actions, Json
from facegate.cli.shared import note, print_json, print_table
from facegate.operations import alerts
from facegate.records import Roster


def alerts_command(parser: ArgumentParser) -> None:
    actions = Actions(parser)
    actions.add("list", _list)
    adding = actions.add("add", alerts.add, then=_added)
    adding.description = "add a destination. Its URL is asked for, or read from standard input"
    actions.add("test", alerts.send_test, then=lambda roster, _: _note_if_stopped(roster))
    actions.add("remove", alerts.remove)
    actions.add("run", _run)


def _list(roster: Roster, *, json: Json = False) -> None:
    """Show each destination, and what waits for it."""
    status = alerts.status(roster)
    if json:
        print_json(status)
    elif status.destinations:
        rows = [
            (
                d.name,
                d.service,
                "yes" if d.names else "no",
                ",".join(d.events),
                str(d.waiting),
                d.problem or "",
            )
            for d in status.destinations
        ]
        print_table(("name", "service", "names", "events", "waiting", "problem"), rows)
        _note_if_stopped(roster)
    else:
        print("Alerts go nowhere yet: see `facegate alerts add`.")


def _added(roster: Roster, added: alerts.DestinationSecret) -> None:
    note(f"Added. Try it with `facegate alerts test`. {added.warning or ''}".strip())
    _note_if_stopped(roster)
    if added.secret:
        note("The receiver checks signatures with this secret, which is shown only this once:")
        print(added.secret)


def _note_if_stopped(roster: Roster) -> None:
    if not service.running(roster.state):
        note("Nothing is sent until `facegate alerts run` is running (facegate-alerts, on a Pi).")


def _run(state: Path) -> None:
    """Send alerts, until stopped."""
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    with Roster.open(state, read_only=True, wait=True):  # To fail at once on the wrong folder.
        sender = service.AlertService(state)
    for stop in signal.SIGINT, signal.SIGTERM:
        signal.signal(stop, lambda *_: sender.stop())
    sender.run()
