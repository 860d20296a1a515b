"""The copy of the state folder that is taken before an upgrade, and going back to it.

It is needed only if a faulty release leaves the folder unreadable, since no migration runs until
the upgrade is kept. For the same reason, the copy stays in the format of the release before.
"""

import shutil
from contextlib import closing, nullcontext, suppress
from pathlib import Path

from facegate.install.system import STATE, TargetSystem, say
from facegate.operations.recovery.guard import keep_present
from facegate.records import Roster
from facegate.vault import Vault, VaultError
from facegate.vault.database import Database
from facegate.vault.vault import LOG_FILE, PEOPLE_FILE


def take(system: TargetSystem, copy: Path) -> None:
    """Copy the state folder, with the services stopped. The copy appears only once it is whole."""
    system.run("cp", "--archive", STATE, f"{copy}.draft")
    Path(f"{copy}.draft").rename(copy)


def restore(system: TargetSystem, copy: Path) -> None:
    """Put a copy back, under the same guard as a restore. The log stays, if it verifies."""
    say("Restoring the state as it was before the upgrade")
    state, made = system.path(STATE), copy.stat().st_ctime
    system.run("cp", "--archive", "--no-target-directory", str(copy), f"{STATE}.restored")
    system.run("sync", "--file-system", f"{STATE}.restored")
    spoilt = state.rename(system.path(f"{STATE}.spoilt"))
    system.path(f"{STATE}.restored").rename(state)
    present = _salvage(spoilt, state)
    with present if present is not None else nullcontext():
        if present is not None and _log_verifies(present):
            for file in state.glob(f"{LOG_FILE}*"):
                file.unlink()
            for file in spoilt.glob(f"{LOG_FILE}*"):
                system.run("cp", "--archive", str(file), STATE)
        else:
            say("The log is damaged too, so what was logged during the upgrade is lost.")
        with Roster.open(state) as roster:
            kept = keep_present(roster, present, made, actor="installer")
    kept.complete &= present is not None
    for sentence in kept.sentences():
        say(sentence)
    shutil.rmtree(spoilt)


def _salvage(spoilt: Path, state: Path) -> Roster | None:
    """Open a folder whatever format it claims. Each record names its own, so none is misread."""
    for name in PEOPLE_FILE, LOG_FILE:
        with (
            suppress(VaultError),
            closing(Database(state / name, read_only=True)) as sound,
            closing(Database(spoilt / name)) as database,
        ):
            database.set_format(sound.format)
    with suppress(VaultError):
        return Roster(Vault.open(spoilt, read_only=True))
    return None


def _log_verifies(roster: Roster) -> bool:
    with suppress(VaultError):
        roster.vault.verify_log()
        return True
    return False
