"""Puts back the state folder from before an upgrade, if the new release has left it unreadable.

That takes a faulty release, since no migration runs until the upgrade is kept. The log is carried
over, and what it shows to have been taken away is taken away again.
"""

import json
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from facegate.install.system import CURRENT, STATE, TargetSystem, say

FACEGATE = (f"{CURRENT}/bin/facegate", "--state", STATE)

# The log does not say which card or date was changed, so these suspend the person.
_CHANGES = ("person_changed", "person_synced", "template_deleted", "reenrolled")
_OTHER_LIMITS = (
    "admin_removed",
    "password_set",
    "schedule_set",
    "door_groups_set",
    "door_unpaired",
)


def take(system: TargetSystem, copy: Path) -> None:
    """Copy the state folder, with the services stopped. The copy appears only once it is whole."""
    system.run("cp", "--archive", STATE, f"{copy}.draft")
    Path(f"{copy}.draft").rename(copy)


def restore(system: TargetSystem, copy: Path) -> list[tuple[str, ...]]:
    """Put a copy back under the current release. Returns commands to run once the door is up."""
    say("Restoring the state as it was before the upgrade")
    system.run("cp", "--archive", "--no-target-directory", str(copy), f"{STATE}.restored")
    system.run("sync", "--file-system", f"{STATE}.restored")
    spoilt = system.path(STATE).rename(system.path(f"{STATE}.spoilt"))
    system.path(f"{STATE}.restored").rename(system.path(STATE))
    known = {entry["sequence"] for entry in _log(system)}
    _replace_log(system, spoilt)
    if system.attempt(*FACEGATE, "log", "--verify").returncode:
        _replace_log(system, copy)
        say("The log is damaged too. Repeat any change that was made during the upgrade.")
    entries = [entry for entry in _log(system) if entry["sequence"] not in known]
    for entry in entries:
        _repeat(system, entry)
    shutil.rmtree(spoilt)
    lockdowns = [entry["event"] for entry in entries if entry["event"].startswith("lockdown")]
    return [(*FACEGATE, "door", "lockdown")] if lockdowns[-1:] == ["lockdown"] else []


def _log(system: TargetSystem) -> Iterator[dict[str, Any]]:
    yesterday = time.strftime("%Y-%m-%d", time.localtime(time.time() - 86_400))
    shown = system.attempt(*FACEGATE, "log", "--json", "--since", yesterday)
    return map(json.loads, shown.stdout.splitlines())


def _replace_log(system: TargetSystem, folder: Path) -> None:
    for file in system.path(STATE).glob("log.db*"):
        file.unlink()
    for file in folder.glob("log.db*"):
        system.run("cp", "--archive", str(file), STATE)


def _repeat(system: TargetSystem, entry: dict[str, Any]) -> None:
    def done(*words: str) -> bool:
        return not system.attempt(*FACEGATE, *words).returncode

    event, person = entry["event"], entry["person_id"]
    if event in ("person_removed", "person_taken_off") and done("people", "remove", person):
        say(f"Removed {person} again.")
    elif event in ("person_removed", "person_taken_off", *_CHANGES) and done(
        "people", "suspend", person
    ):
        say(f"Suspended {entry['person']}, who was changed during the upgrade: repeat the change.")
    elif event == "application_removed":
        done("kiosk", "remove", entry["details"]["application"])
    elif event in _OTHER_LIMITS:
        say(f"Repeat this change, made during the upgrade: {event} {entry['details']}")
