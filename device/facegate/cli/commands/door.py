"""`facegate door`: see and control this machine's door.

A hub has the same actions for any of its doors, as `facegate fleet ACTION DOOR`.
"""

import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from facegate import site_time
from facegate.access.commands import OWN_DOOR
from facegate.cli.actions import Actions, Json
from facegate.cli.shared import actor, note, open_roster, print_json
from facegate.daemon.ipc.answers import Confirmation
from facegate.files import write_atomic
from facegate.formats.moments import parse_end
from facegate.operations import door as operations
from facegate.operations.operation import Operation, reading_roles_from
from facegate.text import count, printable

_DOOR = "a door's name, or `here` for the hub's own"


def door_command(parser: ArgumentParser) -> None:
    actions = Actions(parser)
    parser.set_defaults(door=OWN_DOOR)
    actions.add("status", show_status)
    add_door_actions(actions, hub=False)


def add_door_actions(actions: Actions, *, hub: bool) -> None:
    """Add the actions that every door takes. On a hub, each names its door."""

    def add(word: str, function: Callable[..., object], *, many: bool = False) -> ArgumentParser:
        command = isinstance(function, Operation)
        parser = actions.add(word, _runner(function, hub, many) if command else function)
        if hub and many:
            which = parser.add_mutually_exclusive_group(required=True)
            which.add_argument("doors", nargs="*", default=[], metavar="DOOR", help=_DOOR)
            which.add_argument("--all", action="store_true", help="every door")
        elif hub:
            parser.add_argument("door", metavar="DOOR", help=_DOOR)
        if hub and command:
            parser.add_argument("--json", action="store_true", help="print JSON")
            parser.epilog = "Exits with 1 unless every door confirms."
        return parser

    add("lockdown", operations.lockdown, many=True)
    add("release", operations.release, many=True)
    add("unlock", operations.unlock)
    add("hold-open", operations.hold_open).add_argument(
        "until", metavar="TIME", help="a length such as 90m or 2h, or a time such as 17:30"
    )
    add("lock", operations.lock)
    add("trust-clock", operations.trust_clock).add_argument(
        "now",
        nargs="?",
        type=_moment,
        metavar="TIME",
        help="the local time now, such as '2027-01-31 14:05' (default: this machine's clock)",
    )
    add("read-card", _read_card)
    add("picture", _picture).add_argument("file", type=Path, help="the JPEG to write")


def show_status(args: Namespace, actor: str, *, json: Json = False) -> int:
    """Show the lock, camera, clock and alarms; exit 1 if there is an alarm."""
    status = operations.status(args.state, args.door, actor=actor)
    if json:
        print_json(msgspec.structs.asdict(status) | {"lockdown": status.lockdown})
        return int(bool(status.alarms))
    lock = ("unlocked" if status.unlocked else "locked") if status.has_relay else "no relay"
    contact = {None: "", True: ", door open", False: ", door closed"}[status.door_open]
    held = f"until {_local(status.hold_until)}" if status.hold_until else "for opening hours"
    lines = [
        ("name", status.name),
        ("lock", lock + contact + ", in lockdown" * status.lockdown),
        *([("held", f"unlocked {held}")] if status.hold else []),
        ("way in", f"{status.mode}{'' if status.liveness else ', with no spoof check'}"),
        ("camera", f"{status.fps:g} frames a second" if status.camera_ok else "no frames"),
        *([("trial", status.trial)] if status.trial else []),
        ("clock", _local(status.time) + ("" if status.clock_trusted else ", not trusted")),
        *(("ALARM", f"{alarm}: {problem}") for alarm, problem in status.alarms.items()),
    ]
    for label, text in lines:
        print(f"{label:<8}{printable(text)}")
    return int(bool(status.alarms))


def _read_card(args: Namespace, actor: str) -> None:
    """Print the number of the next card that is held to the reader."""
    note("Hold the card to the reader.")
    print(operations.read_card(args.state, args.door, actor=actor))


def _picture(args: Namespace, actor: str) -> None:
    """Save what the camera sees now."""
    write_atomic(args.file, operations.preview(args.state, args.door, actor=actor))


def _runner(operation: Any, hub: bool, many: bool) -> Callable[[Namespace], int]:
    """A function that sends a command, and reports it. For `door`, a refusal is an error."""

    def run(args: Namespace) -> int:
        with ExitStack() as stack:
            if hub:  # Before the time is read, which goes by the state folder's trusted clock.
                stack.enter_context(reading_roles_from(stack.enter_context(open_roster(args))))
            given = {"now": args.now} if "now" in args else {}
            if "until" in args:
                now = site_time.now() if hub else operations.status(args.state, actor=actor()).time
                given["seconds"] = parse_end(args.until, now) - now
            if many:
                doors = [OWN_DOOR] if not hub else None if args.all else args.doors
                results = operation(args.state, doors, actor=actor(), **given)
            else:
                results = [operation(args.state, args.door, actor=actor(), **given)]
        if hub:
            return _report(results, operation.says, args.json)
        results[0].require()
        print(f"{operation.says.capitalize()}{_particulars(results[0], operation.says)}.")
        return 0

    run.__doc__ = operation.__doc__
    return run


def _report(results: Sequence[Confirmation], done: str, json: bool) -> int:
    confirmed = sum(each.confirmed for each in results)
    if json:
        print_json({"doors": results})
    else:
        for each in sorted(results, key=lambda each: not each.confirmed):
            outcome = f"{done}{_particulars(each, done)}."
            print(f"{each.name}: {outcome if each.confirmed else f'NOT CONFIRMED: {each.problem}'}")
        if len(results) != 1:
            print(f"{confirmed:,} of {count(len(results), 'door')} confirmed.")
    return int(confirmed < len(results) or not results)


def _particulars(result: Confirmation, done: str) -> str:
    if (state := result.state) is None:
        return ""
    if not result.answered:
        return ". The door is not running, and will start that way"
    if done == operations.trust_clock.says:
        return f" to {_local(state.time)}"
    if done == operations.hold_open.says and state.hold_until:
        return f" until {_local(state.hold_until)}"
    later = ", until its opening hours next start"
    ended = done == operations.lock.says and bool(state.open_hours)
    return later * ended + ", but the door is open" * bool(state.door_open)


def _moment(text: str) -> float:
    try:
        if ":" in text:  # A date alone would mean midnight.
            return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        pass
    raise ArgumentTypeError(f"{text!r} is not a date and time like '2027-01-31 14:05'")


def _local(moment: float) -> str:
    return time.strftime("%a %Y-%m-%d %H:%M:%S %Z", time.localtime(moment))
