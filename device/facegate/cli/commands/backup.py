"""`facegate backup`, `restore` and `nightly`: making backups, and putting one back."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Annotated

from facegate import site_time
from facegate.cli.actions import Actions, AskPassphrase
from facegate.cli.shared import confirmed
from facegate.errors import FacegateError
from facegate.formats.fields import Option
from facegate.formats.moments import local_time
from facegate.operations.recovery import backup, nightly
from facegate.records import Roster
from facegate.records.backups import NIGHTLY
from facegate.text import count
from facegate.vault.vault import PEOPLE_FILE

_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))


def backup_command(roster: Roster, file: Path, ask_passphrase: AskPassphrase, actor: str) -> None:
    summary = backup.back_up(roster, file, ask_passphrase(new=True), actor=actor)
    print(f"Backed up {count(summary.people, 'person', 'people')} to {file}.")
    for place in summary.left_out:
        print(f"Left out {place}, which is over 1 MB or could not be read.")
    print("Keep it, and its passphrase, away from this machine.")


def restore_command(
    state: Path,
    file: Path,
    ask_passphrase: AskPassphrase,
    actor: str,
    *,
    replace: Annotated[bool, Option("replace the folder; what was taken away stays away")] = False,
    yes: Annotated[bool, Option("do not wait for confirmation")] = False,
) -> None:
    if (occupied := (state / PEOPLE_FILE).exists()) and not replace:
        raise FacegateError(
            f"{state} is already set up", "add --replace to put the backup in its place"
        )
    secret = ask_passphrase(new=False)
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


def nightly_command(parser: ArgumentParser) -> None:
    actions = Actions(parser)
    actions.add("status", _status, default=True)
    actions.add("on", _turn_on)
    actions.add("off", nightly.turn_off)
    actions.add("now", nightly.request)
    actions.add("run", nightly.run)


def _status(roster: Roster) -> int:
    """Say how the last backup went; exit 1 if nightly backups are off."""
    from facegate.install.doctor.storage import check_backup

    plan, check = NIGHTLY(roster).get(), check_backup(roster)
    print(f"On: the last {plan.keep} are kept in {plan.folder}." if plan else "Off.")
    print(f"Backup: {': '.join(filter(None, (check.finding, check.remedy)))}.")
    return 0 if plan else 1


def _turn_on(
    roster: Roster,
    ask_passphrase: AskPassphrase,
    actor: str,
    *,
    to: Annotated[Path, Option("default: a USB stick named FACEGATE", "FOLDER")] = nightly.STICK,
    keep: Annotated[int, Option(f"default: {nightly.KEEP}", "N")] = nightly.KEEP,
) -> None:
    """Back up every night, and once now."""
    secret = ask_passphrase(new=True)
    nightly.turn_on(roster, secret, folder=to.absolute(), keep=keep, actor=actor)
    print("Nightly backups are on. In a minute, `facegate nightly` says how the first one went.")
    print("The passphrase is not stored, and nothing else opens them. Keep it safe.")
