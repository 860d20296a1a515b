"""What the commands have in common. Nothing here is slow to import."""

import argparse
import os
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

from facegate.errors import FacegateError

if TYPE_CHECKING:
    from facegate.daemon.ipc.control_messages import Event, Progress
    from facegate.records import Roster

T = TypeVar("T")


def open_roster(args: argparse.Namespace) -> "Roster":
    from facegate.records import Roster

    # It waits for a restore or a key rotation, so that a revocation is never turned away.
    return Roster.open(args.state, wait=True)


def actor() -> str:
    """Who is running this command, for the audit log. Under sudo, the user who ran sudo."""
    import pwd

    user = os.getuid()
    if user == 0 and os.environ.get("SUDO_UID", "").isdecimal():
        user = int(os.environ["SUDO_UID"])
    try:
        return f"cli:{pwd.getpwuid(user).pw_name}"
    except KeyError:
        return f"cli:{user}"


def note(text: object) -> None:
    """Say something that is not part of a command's result."""
    print(text, file=sys.stderr)


def print_json(value: object) -> None:
    import msgspec

    print(msgspec.json.encode(value).decode())


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], empty: str = "") -> None:
    """Print rows in columns or, if there are none, the sentence `empty` where one is given."""
    table = [header, *rows]
    if empty and len(table) == 1:
        print(empty)
        return
    widths = [min(max(map(len, column)), 40) for column in zip(*table, strict=True)]
    print("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table))


def confirmed(question: str) -> bool:
    try:
        return input(f"{question} (yes/no) ").strip().lower() in ("y", "yes")
    except EOFError:
        return False


def ask_secret(what: str, *, new: bool) -> str:
    """Ask at the terminal, or read a line of standard input. Arguments are not secret."""
    from getpass import getpass

    try:
        if not sys.stdin.isatty():
            return input().removesuffix("\r")
        secret = getpass(f"{'New' if new else 'The'} {what}: ")
        if new and getpass("Again: ") != secret:
            raise FacegateError(f"the two {what}s differ", "try again")
    except EOFError:
        raise FacegateError(f"no {what} was given", "type it, or pipe it in") from None
    return secret


def follow(messages: "Iterable[Progress | T]") -> T:
    """Print the door's guidance as it changes, and return its result."""
    from facegate.daemon.ipc.control_messages import Progress

    shown = ""
    for message in messages:
        if not isinstance(message, Progress):
            return message
        if message.guidance != shown:
            note(f"{message.fraction:4.0%}  {message.guidance}")
            shown = message.guidance
    raise FacegateError("the door stopped before it had finished", "try again")


def describe_event(event: "Event", who: str | None) -> str:
    """An event as a line for people to read. `who` is what to call the event's person."""
    facts = [who, event.reason, None if event.actor == "door" else f"by {event.actor}"]
    facts += [
        str(value) if key == "problem" else f"{key} {value}"
        for key, value in event.detail.items()
        if value is not None
        and key != "card"  # These lines go to the journal, which is not sealed.
    ]
    return f"{event.event:<13} {', '.join(filter(None, facts))}".rstrip()
