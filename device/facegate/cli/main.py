"""Entry point of `facegate`."""

import argparse
import ctypes
import gc
import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from facegate.cli.dispatch import dispatch
from facegate.state_folder import default_state

# Each heading of `--help`, with its commands. See `facegate.cli.commands` for what they do.
_COMMANDS = {
    "setting up": {
        "init": "set up the state folder with a bundle",
        "install": "set up a Raspberry Pi as a door; safe to run again",
        "upgrade": "move to a new release offline, and back if it is unhealthy",
        "uninstall": "remove the program, keeping people and settings",
        "reader": "pair an OSDP reader, or a panel",
        "bundle": "see, update or roll back the bundle",
    },
    "people": {
        "enrol": "enrol a face, from photos or the camera",
        "invitation": "let someone enrol themselves at a door",
        "verify": "check a face against a name",
        "compare": "say whether two photos show the same person",
        "people": "list, change, import, export and remove people",
        "visitors": "passes for visitors, and codes for couriers",
        "groups": "give groups doors, each with its own hours",
        "schedules": "list, set and remove weekly schedules",
        "settings": "see or set retention and consent",
    },
    "running a door": {
        "run": "run the door or kiosk",
        "door": "see and control the running door",
        "console": "serve the web console and the kiosk",
        "token": "give another system access to the REST API",
        "kiosk": "connect applications and a screen to the kiosk",
        "fleet": "share one roster between many doors, and control them",
        "alerts": "send alarms to mail, chat, push and webhooks",
    },
    "records and keys": {
        "log": "read, export and verify the audit log",
        "attendance": "give each person's first and last time for each day",
        "roll-call": "list who is probably inside",
        "picture": "save the picture of a denial or an alarm",
        "backup": "write everything to one encrypted file",
        "nightly": "back up every night, to a USB stick or a mounted folder",
        "restore": "put a backup onto this machine",
        "damage": "list, repair and remove damaged records",
        "key": "rotate the vault's key; save or recover the site's",
    },
    "checking and measuring": {
        "doctor": "check the camera, relay, reader, clock, key and more; exit 1 on a fault",
        "simulate": "play a scenario at a simulated door",
        "bench": "time each stage of a frame, and report memory, temperature and throttling",
        "trial": "mark and export the attempts of a field trial",
    },
}
# The commands that share another's module.
_MODULES = {
    "init": "bundle",
    "upgrade": "install",
    "uninstall": "install",
    "roll-call": "attendance",
    "picture": "log",
    "nightly": "backup",
    "restore": "backup",
}


class _Command(argparse.ArgumentParser):
    """A command's parser, which imports its module and gets its arguments only once it is used."""

    name = ""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if name := self.name:
            self.name = ""
            module = import_module(f"facegate.cli.commands.{_MODULES.get(name, name)}")
            command = getattr(module, f"{name.replace('-', '_')}_command")
            if "parser" in command.__annotations__:
                command(self)
            else:
                from facegate.cli.actions import derive

                self.epilog = command.__doc__
                derive(self, command)
        return super().parse_known_args(args, namespace)


def main(argv: Sequence[str] | None = None) -> int:
    # The device's matrices are small: a BLAS thread pool would only cost memory and start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    parser = argparse.ArgumentParser(
        prog="facegate", description="Face verification for doors and offline kiosks."
    )
    parser.add_argument(
        "--state",
        type=Path,
        default=default_state(),
        metavar="DIR",
        help="the folder of people, keys and the log (default: %(default)s)",
    )
    commands = parser.add_subparsers(
        title="commands",
        metavar="COMMAND",
        help="one of those below, each with its own --help",
        required=True,
        parser_class=_Command,
    )
    for title, summaries in _COMMANDS.items():
        heading = parser.add_argument_group(title)
        for name, summary in summaries.items():
            commands.add_parser(name, help=summary, description=summary).name = name
            # argparse has no public means to put a command's line of help under a heading.
            heading._group_actions.append(commands._choices_actions.pop())
    return dispatch(parser, argv)


def program() -> int:
    """`main` as a whole process. Most commands are short, and would spend a tenth of their time
    searching freshly imported modules for garbage, at the start and again on the way out."""
    gc.set_threshold(50_000)
    _fix_exit_status(2)  # OpenBLAS, out of memory, calls exit(1), which would mean "no match".
    try:
        status = main()
    except SystemExit as stop:  # From argparse.
        status = int(stop.code or 0)
    _fix_exit_status(status)
    gc.freeze()
    return status


def _fix_exit_status(status: int) -> None:
    """End with this status however C's `exit` is called. The latest call wins."""
    libc = ctypes.CDLL(None)
    libc["__cxa_atexit"](libc["_exit"], ctypes.c_void_p(status), None)
