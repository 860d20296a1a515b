"""`facegate run`: the door process."""

import argparse
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from facegate.cli.shared import describe_event
from facegate.daemon.client import DoorClient
from facegate.daemon.config import load_config
from facegate.daemon.door.process import DoorProcess
from facegate.daemon.ipc.control_messages import Event
from facegate.records.door import bundle_needs
from facegate.records.roster import Roster


def run_command(parser: argparse.ArgumentParser) -> None:
    parser.description = "Run the door until it is stopped, printing what happens."
    parser.add_argument(
        "--config",
        type=Path,
        metavar="door.toml",
        help="default: /etc/facegate/door.toml if it exists, else a kiosk with no relay or reader",
    )
    trial = parser.add_mutually_exclusive_group()
    for option, mode, summary in (
        ("--trial", "record", "also record each attempt's score, quality, light and timing"),
        ("--shadow", "shadow", "decide and record with any bundle, and drive no relay"),
    ):
        trial.add_argument(option, dest="trial", action="store_const", const=mode, help=summary)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    if args.trial and not config.shadow:
        config = config.in_trial(args.trial)
    with Roster.open(args.state) as roster:
        if not DoorClient(args.state).running():
            bundle_needs.note(args.state, config.bundle_needs)
        config.check(roster.bundles.current())
    with DoorProcess(args.state, config) as door, door.news.listen(60) as news:
        for stop in signal.SIGINT, signal.SIGTERM:
            signal.signal(stop, lambda *_: door.stop())
        # On a thread of its own, since a full pipe or a paused terminal would stop the door.
        printer = threading.Thread(target=_print, args=(news,), daemon=True)
        printer.start()
        door.run()
        printer.join(1)
    return 0


def _print(news: Iterator[object]) -> None:
    """People go by their IDs here: the system's journal cannot erase a name."""
    with suppress(OSError):
        for event in news:
            if isinstance(event, Event) and event.event != "prompt":
                os.write(1, f"{describe_event(event, event.person)}\n".encode())
                if event.event == "stopped":
                    return
