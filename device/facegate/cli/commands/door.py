"""`facegate door`: see and control the running door."""

import argparse
import time
from datetime import datetime
from typing import TYPE_CHECKING

from facegate.cli.dispatch import Commands
from facegate.cli.shared import actor, add_actions, print_json

if TYPE_CHECKING:
    from facegate.daemon.client import DoorClient
    from facegate.daemon.ipc.control_messages import Status


def register(commands: Commands) -> None:
    door = commands.add_parser("door", help="see and control the running door")
    parsers = add_actions(
        door,
        ("status", _status, "show the lock, camera, clock and alarms; exit 1 if there is an alarm"),
        ("unlock", _unlock, "unlock once"),
        ("hold-open", _hold_open, "keep the door unlocked for a time"),
        ("lock", _lock, "end a hold-open, or today's opening hours, early"),
        ("lockdown", _lockdown, "admit nobody until released; the way out still works"),
        ("release", _release, "end a lockdown"),
        ("trust-clock", _trust_clock, "vouch for the time, until the next boot"),
    )
    parsers["status"].add_argument("--json", action="store_true", help="print JSON")
    parsers["hold-open"].add_argument(
        "until", metavar="TIME", help="a length such as 90m or 2h, or a time such as 17:30"
    )
    parsers["trust-clock"].add_argument(
        "time",
        nargs="?",
        type=_moment,
        metavar="TIME",
        help="the local time now, such as '2027-01-31 14:05' (default: the system's clock)",
    )


def _client(args: argparse.Namespace) -> "DoorClient":
    from facegate.daemon.client import DoorClient

    return DoorClient(args.state)


def _status(args: argparse.Namespace) -> int:
    import msgspec

    status = _client(args).status()
    if args.json:
        print_json(msgspec.structs.asdict(status))
        return int(bool(status.alarms))
    lock = ("unlocked" if status.unlocked else "locked") if status.has_relay else "no relay"
    contact = {None: "", True: ", door open", False: ", door closed"}[status.door_open]
    lines = [
        ("name", status.name),
        ("lock", lock + contact + ", in lockdown" * status.lockdown),
        *([("held", _hold_text(status))] if status.hold else []),
        ("way in", status.mode + ("" if status.liveness else ", with no spoof check")),
        ("camera", f"{status.fps:g} frames a second" if status.camera_ok else "no frames"),
        *([("trial", status.trial)] if status.trial else []),
        ("clock", _local(status.time) + ("" if status.clock_trusted else ", not trusted")),
        *(("ALARM", f"{alarm}: {problem}") for alarm, problem in status.alarms.items()),
    ]
    for label, text in lines:
        print(f"{label:<8}{text}")
    return int(bool(status.alarms))


def _unlock(args: argparse.Namespace) -> int:
    from facegate.operations import door as operations

    operations.unlock(args.state, actor=actor())
    print("Unlocked.")
    return 0


def _hold_open(args: argparse.Namespace) -> int:
    from facegate.formats.moments import parse_end
    from facegate.operations import door as operations

    now = _client(args).status().time
    status = operations.hold_open(args.state, parse_end(args.until, now) - now, actor=actor())
    print(f"Held {_hold_text(status)}. `facegate door lock` ends that early.")
    return 0


def _hold_text(status: "Status") -> str:
    until = f"until {_local(status.hold_until)}" if status.hold_until else "for opening hours"
    return f"unlocked {until}"


def _lock(args: argparse.Namespace) -> int:
    from facegate.operations import door as operations

    status = operations.lock(args.state, actor=actor())
    later = " Opening hours apply again from their next start." if status.open_hours else ""
    print(f"The door is not held unlocked.{later}")
    return 0


def _lockdown(args: argparse.Namespace) -> int:
    from facegate.operations import door as operations

    operations.lockdown(args.state, actor=actor())
    print("Locked down. Nobody is admitted until `facegate door release`.")
    return 0


def _release(args: argparse.Namespace) -> int:
    from facegate.operations import door as operations

    operations.release(args.state, actor=actor())
    print("The lockdown is over.")
    return 0


def _trust_clock(args: argparse.Namespace) -> int:
    from facegate.operations import door as operations

    operations.trust_clock(args.state, args.time, actor=actor())
    print(f"The door now trusts that it is {_local(_client(args).status().time)}.")
    return 0


def _moment(text: str) -> float:
    try:
        if ":" in text:  # A date alone would mean midnight.
            return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a date and time like '2027-01-31 14:05'")


def _local(moment: float) -> str:
    return time.strftime("%a %Y-%m-%d %H:%M:%S %Z", time.localtime(moment))
