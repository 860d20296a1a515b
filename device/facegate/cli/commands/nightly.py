"""`facegate nightly`: backups that are made every night."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Annotated

from facegate.cli.actions import Actions
from facegate.cli.shared import add_passphrase_option, passphrase
from facegate.formats.fields import Option
from facegate.install.doctor.storage import check_backup
from facegate.operations.recovery import nightly
from facegate.records import Roster
from facegate.records.backups import NIGHTLY


def nightly_command(parser: ArgumentParser) -> None:
    actions = Actions(parser)
    actions.add("status", _status, default=True)
    add_passphrase_option(actions.add("on", _turn_on))
    actions.add("off", nightly.turn_off)
    actions.add("now", nightly.request)
    actions.add("run", nightly.run)


def _status(roster: Roster) -> int:
    """Say how the last backup went; exit 1 if nightly backups are off."""
    plan, check = NIGHTLY(roster).get(), check_backup(roster)
    print(f"On: the last {plan.keep} are kept in {plan.folder}." if plan else "Off.")
    print(f"Backup: {': '.join(filter(None, (check.finding, check.remedy)))}.")
    return 0 if plan else 1


def _turn_on(
    roster: Roster,
    args: Namespace,
    actor: str,
    *,
    to: Annotated[Path, Option("default: a USB stick named FACEGATE", "FOLDER")] = nightly.STICK,
    keep: Annotated[int, Option(f"default: {nightly.KEEP}", "N")] = nightly.KEEP,
) -> None:
    """Back up every night, and once now."""
    secret = passphrase(args, new=True)
    nightly.turn_on(roster, secret, folder=to.absolute(), keep=keep, actor=actor)
    print("Nightly backups are on. In a minute, `facegate nightly` says how the first one went.")
    print("The passphrase is not stored, and nothing else opens them. Keep it safe.")
