"""Checks of the state folder: its owner, log, records, bundle, key and backups."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from facegate import site_time
from facegate.access.reasons import Alarm
from facegate.daemon.config import DoorConfig
from facegate.daemon.ipc.control_messages import Status
from facegate.errors import FacegateError
from facegate.install.doctor.check import Check, Level, failed, raised_alarm
from facegate.operations import keys, log
from facegate.operations.recovery import damage
from facegate.records import Roster
from facegate.records.backups import LAST_BACKUP, NIGHTLY, LastBackup
from facegate.text import count

_NIGHTLY_DAYS, _BY_HAND_DAYS = 2, 30  # The age at which a backup is old.


def check_storage(
    state: Path, settings: DoorConfig, status: Status | None, quick: bool
) -> Iterator[Check]:
    try:
        roster = Roster.open(state, read_only=True)
    except (FacegateError, OSError) as error:
        yield failed("state", error)
        return
    with roster:
        yield _ownership(state)
        try:
            entries = log.verify(roster, quick=True)
            yield Check("log", Level.OK, f"none of its entries ({entries:,}) is lost from the end")
        except FacegateError as error:
            yield failed("log", error)
        if not quick:
            found = damage.problem(roster)
            yield (
                failed("records", found) if found else Check("records", Level.OK, "none is damaged")
            )
        yield _bundle(roster, settings, status, quick)
        yield _key(keys.status(roster))
        yield check_backup(roster)


def check_backup(roster: Roster) -> Check:
    """Whether there is a recent backup, and whether the last nightly one was made."""
    plan, last = NIGHTLY(roster).readable(), LAST_BACKUP(roster).readable() or LastBackup()
    remedy = "turn on nightly backups, with `facegate nightly on` or under Settings, Backups"
    if plan:
        remedy = "if this lasts, see `systemctl status facegate-backup.timer facegate-backup`"
    if last.made is None:
        finding, recent = "none has been made", False
    elif (days := (site_time.now() - last.made) / 86_400) < -1:
        finding, recent = "the last is dated later than the clock, so its age is unknown", False
    else:
        age = f"{count(int(days), 'day')} ago" if days >= 1 else "within a day"
        finding = f"the last was made {age}"
        recent = days < (_NIGHTLY_DAYS if plan else _BY_HAND_DAYS)
    if last.problem:
        cause, remedy = last.problem
        finding, recent = f"{finding}, and the latest try failed, as {cause}", False
    return (
        Check("backup", Level.OK, finding)
        if recent
        else Check("backup", Level.WARNING, finding, remedy)
    )


def _ownership(state: Path) -> Check:
    folder = state.stat()
    if folder.st_mode & 0o077:
        return Check("state", Level.FAULT, "other users can enter it", f"chmod 700 {state}")
    for entry in os.scandir(state):
        with suppress(FileNotFoundError):  # Drafts come and go.
            if entry.stat(follow_symlinks=False).st_uid != folder.st_uid:
                remedy = f"sudo chown -R --reference={state} {state}"
                return Check("state", Level.FAULT, f"{entry.name} has another owner", remedy)
    return Check("state", Level.OK, f"{state} opens, and is private")


def _bundle(roster: Roster, settings: DoorConfig, status: Status | None, quick: bool) -> Check:
    if problem := raised_alarm(status, Alarm.BUNDLE):
        return failed("bundle", problem)
    if quick and not (status and status.bundle):
        return Check("bundle", Level.SKIPPED, "not loaded by a running door")
    if not quick:
        try:
            settings.check(roster.bundles.current())
        except FacegateError as error:
            return failed("bundle", error)
    if settings.shadow or (status and status.trial == "shadow"):
        remedy = "when the trial is over, take `mode` out of [trial] and restart the door"
        return Check("bundle", Level.WARNING, "in shadow mode, which lets nobody in", remedy)
    if not settings.face.liveness or (status and not status.liveness):
        remedy = "delete `liveness = false` from door.toml, and restart the door"
        return Check("bundle", Level.WARNING, "the spoof check is off: a photo passes", remedy)
    return Check("bundle", Level.OK, "signed by the pinned key, with a spoof check")


def _key(key: keys.KeyStatus) -> Check:
    if key.copied:
        remedy = "stop the services, and run `facegate key rotate`"
        return Check(
            "key", Level.WARNING, "shared with the folder that this was copied from", remedy
        )
    if key.bound:
        return Check("key", Level.OK, "bound to this Pi's one-time-programmable key")
    remedy = "on a Pi 4 or 5, run `sudo facegate install --program-key`"
    return Check("key", Level.WARNING, "on the disk: whoever takes that can read it all", remedy)
