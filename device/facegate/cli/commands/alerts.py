"""`facegate alerts`: send alarms, lockouts and silent doors to mail, chat, push and webhooks."""

import argparse

from facegate.cli import shared
from facegate.cli.dispatch import Commands
from facegate.cli.shared import actor, note, open_roster

_NOT_RUNNING = "Nothing is sent until `facegate alerts run` is running (facegate-alerts, on a Pi)."


def register(commands: Commands) -> None:
    parser = commands.add_parser("alerts", help="send alarms to mail, chat, push and webhooks")
    actions = shared.add_actions(
        parser,
        ("list", _list, "show each destination, and what waits for it"),
        ("add", _add, "add a destination. Its URL is asked for, or read from standard input"),
        ("test", _test, "send a test message now"),
        ("remove", _remove, "remove a destination"),
        ("run", _run, "send alerts, until stopped"),
    )
    for action in "add", "test", "remove":
        actions[action].add_argument("name")
    actions["list"].add_argument("--json", action="store_true", help="print JSON")
    add = actions["add"].add_argument
    add("--webhook", action="store_true", help="a signed webhook, and not an Apprise URL")
    add("--names", action="store_true", help="let its alerts name people")


def _list(args: argparse.Namespace) -> int:
    from facegate.operations import alerts as operations

    with open_roster(args) as roster:
        status = operations.status(roster)
    if args.json:
        shared.print_json(status)
    elif status.destinations:
        rows = [
            (d.name, d.service, "yes" if d.names else "no", str(d.waiting), d.problem or "")
            for d in status.destinations
        ]
        shared.print_table(("name", "service", "names", "waiting", "problem"), rows)
        if not status.running:
            note(_NOT_RUNNING)
    else:
        print("Alerts go nowhere yet: see `facegate alerts add`.")
    return 0


def _add(args: argparse.Namespace) -> int:
    from facegate.alerts import service
    from facegate.operations import alerts as operations

    with open_roster(args) as roster:
        url = shared.ask_secret("URL", new=False)
        secret = operations.add(
            roster, args.name, url, signed=args.webhook, names=args.names, actor=actor()
        )
    note("Added. Try it with `facegate alerts test`.")
    if not service.running(args.state):
        note(_NOT_RUNNING)
    if secret:
        note("The receiver checks signatures with this secret, which is shown only this once:")
        print(secret)
    return 0


def _test(args: argparse.Namespace) -> int:
    from facegate.alerts import service
    from facegate.operations import alerts as operations

    with open_roster(args) as roster:
        operations.send_test(roster, args.name, actor=actor())
    print("Sent a test message.")
    if not service.running(args.state):
        note(_NOT_RUNNING)
    return 0


def _remove(args: argparse.Namespace) -> int:
    from facegate.operations import alerts as operations

    with open_roster(args) as roster:
        operations.remove(roster, args.name, actor=actor())
    print("Removed.")
    return 0


def _run(args: argparse.Namespace) -> int:
    import logging
    import signal

    from facegate.alerts.service import AlertService

    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    with open_roster(args, read_only=True):  # To fail at once on the wrong folder.
        service = AlertService(args.state)
    for stop in signal.SIGINT, signal.SIGTERM:
        signal.signal(stop, lambda *_: service.stop())
    service.run()
    return 0
