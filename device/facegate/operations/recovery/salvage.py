"""Brings what must stay of a spoilt state folder into the copy from before the upgrade.

    python -m facegate.operations.recovery.salvage STATE SPOILT MADE

An installer of any release may run this, so those arguments must keep their meaning. It fails only
if the copy has not been guarded. No migration runs beside an installer, so the copy keeps the
format of the release before.
"""

import sys
from contextlib import closing, suppress
from pathlib import Path

from facegate.files import write_atomic
from facegate.operations.recovery.guard import keep_present
from facegate.records import Roster
from facegate.vault import Vault, VaultError
from facegate.vault.database import Database
from facegate.vault.vault import LOG_FILE, PEOPLE_FILE


def salvage(state: Path, spoilt: Path, made: float) -> None:
    """Guard the copy as a restore does, and say what stays. The log stays too, if it verifies."""
    # Whatever format the folder claims, each record names its own, so none is misread.
    for name in PEOPLE_FILE, LOG_FILE:
        with (
            suppress(VaultError),
            closing(Database(state / name, read_only=True)) as sound,
            closing(Database(spoilt / name)) as database,
        ):
            database.set_format(sound.format)
            database.scrub()
    with Roster(Vault.open(spoilt, read_only=True)) as present:
        try:
            present.vault.verify_log()
        except VaultError:
            print("The log is damaged too, so what was logged during the upgrade is lost.")
        else:
            for file in state.glob(f"{LOG_FILE}-*"):
                file.unlink()
            with (spoilt / LOG_FILE).open("rb") as log:
                write_atomic(state / LOG_FILE, iter(lambda: log.read(2**20), b""))
        with Roster.open(state) as copy:
            kept = keep_present(copy, present, made, actor="installer")
    print("Add again any people, and any access, that were added during the upgrade.")
    for sentence in kept.sentences():
        print(sentence)


if __name__ == "__main__":
    salvage(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]))
