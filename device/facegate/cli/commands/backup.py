"""`facegate backup` and `facegate restore`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Annotated

from facegate import site_time
from facegate.cli.actions import derive
from facegate.cli.shared import add_passphrase_option, confirmed, passphrase
from facegate.errors import FacegateError
from facegate.formats.fields import Option
from facegate.formats.moments import local_time
from facegate.operations.recovery import backup
from facegate.records import Roster
from facegate.text import count
from facegate.vault.vault import PEOPLE_FILE

_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))


def backup_command(parser: ArgumentParser) -> None:
    derive(parser, _back_up)
    add_passphrase_option(parser)


def restore_command(parser: ArgumentParser) -> None:
    derive(parser, _restore)
    add_passphrase_option(parser)


def _back_up(roster: Roster, file: Path, args: Namespace, actor: str) -> None:
    summary = backup.back_up(roster, file, passphrase(args, new=True), actor=actor)
    print(f"Backed up {count(summary.people, 'person', 'people')} to {file}.")
    for place in summary.left_out:
        print(f"Left out {place}, which is over 1 MB or could not be read.")
    print("Keep it, and its passphrase, away from this machine.")


def _restore(
    state: Path,
    file: Path,
    args: Namespace,
    actor: str,
    *,
    replace: Annotated[bool, Option("replace the folder; what was taken away stays away")] = False,
    yes: Annotated[bool, Option("do not wait for confirmation")] = False,
) -> None:
    if (occupied := (state / PEOPLE_FILE).exists()) and not replace:
        raise FacegateError(
            f"{state} is already set up", "add --replace to put the backup in its place"
        )
    secret = passphrase(args, new=False)
    summary = backup.summarise(file, secret)
    people = count(summary.people, "person", "people")
    print(f"This backup holds {people}, as of {local_time(summary.made)}: {_age(summary.made)}.")
    print(
        "People added and events logged since then will be lost. If this folder can still be read, "
        "what was taken away stays away, and administrators, tokens, alert destinations, retention "
        "and the need for consent stay as they are now."
        if occupied
        else "Anyone removed or suspended since then will be let in again, as will revoked cards."
    )
    if not (yes or confirmed("Restore it?")):
        raise FacegateError("nothing was restored", "answer yes, or add --yes")
    kept = backup.restore(file, secret, state, actor=actor)
    for sentence in kept.sentences():
        print(sentence)
    if kept.files:
        print("Run `sudo facegate install` to apply those settings.")
    print(f"Restored {state}. Check `facegate people list` before you start the door.")


def _age(made: float) -> str:
    seconds = site_time.now() - made
    if seconds < 0:
        return "later than this machine's clock reads, so its age is unknown"
    ages = (f"{count(int(seconds // size), unit)} ago" for unit, size in _UNITS if seconds >= size)
    return next(ages, "less than a minute ago")
