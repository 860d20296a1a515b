"""Changes to a new release, watches it, and goes back if it is unhealthy.

The state folder keeps its format for as long as the installer runs (see `vault.migrator`), so the
old release can go on with it as it stands.
"""

import json
import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from facegate.install import release, state_copy
from facegate.install.system import (
    ALERTS,
    FACEGATE,
    HELPERS,
    SERVICES,
    InstallError,
    TargetSystem,
    say,
)

_WATCH_SECONDS = 15.0  # Longer than the door's watchdog, so that a release that hangs is seen to.
_START_TIMEOUT = 90.0  # For a slow Pi to load its networks and start its camera.


def replace(system: TargetSystem, old: str, new: str) -> None:
    """Change to the new release, and go back unless it works as well as the old one did."""
    # This fails, as on a mistake in door.toml, if there would be no way back.
    release.activate(system, old)
    running = [name for name in SERVICES if system.live and _invocation(system, name)]
    faults = _faults(system)
    # /tmp is emptied at boot, so a power cut leaves no second copy of anyone's template.
    with tempfile.TemporaryDirectory(prefix="facegate-") as keep, _uninterrupted():
        try:
            if system.live:
                system.attempt("systemctl", "stop", ALERTS, *HELPERS)
                system.run("systemctl", "stop", *SERVICES)
                state_copy.take(system, Path(keep, "state"))
            release.activate(system, new)
            problem = _new_problem(system, running, faults)
        except (InstallError, OSError) as error:
            problem = str(error)
        except KeyboardInterrupt:
            problem = "the upgrade was interrupted"
        if problem:
            say(f"Going back to {old}")
            _go_back(system, old, new, running, faults, Path(keep, "state"))
    if problem:
        raise InstallError(f"release {new} was not kept, and {old} is back: {problem}")
    say(f"Upgraded from {old} to {new}.")


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """A dropped SSH session must not leave the door stopped, or an unproven release in charge."""
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGHUP, before)


def _go_back(
    system: TargetSystem,
    old: str,
    new: str,
    running: list[str],
    faults: dict[str, str] | None,
    copy: Path,
) -> None:
    """Return to the old release. The state stays as it is, unless it no longer opens."""
    try:
        if system.live:
            system.attempt("systemctl", "stop", ALERTS, *HELPERS)
            system.attempt("systemctl", "stop", *SERVICES)
        release.make_current(system, old)  # First, in case its files cannot be written.
        release.activate(system, old)
        opened = faults is not None and "state" not in faults
        if opened and copy.exists() and "state" in (_faults(system) or {}):
            state_copy.restore(system, copy, (old, new))  # 0.2.0 and earlier cannot salvage.
    finally:
        if running:
            system.run("systemctl", "start", *running)


def _new_problem(
    system: TargetSystem, running: list[str], before: dict[str, str] | None
) -> str | None:
    """What is wrong with the current release that was not wrong `before`, if anything."""
    if not system.live:
        return None
    started = {}
    if running:
        say(f"Watching {', '.join(running)}")
        system.attempt("systemctl", "start", *running)
        started = {name: _invocation(system, name) for name in running}
    began = time.monotonic()
    while True:
        waited = time.monotonic() - began
        faults = _faults(system)
        for name, invocation in started.items():
            if invocation is None or _invocation(system, name) != invocation:
                return f"{name} did not stay up (see `journalctl -u {name}`)"
        if faults is None:
            return "its `facegate doctor` does not run"
        new = [
            f"{name}: {finding}" for name, finding in faults.items() if name not in (before or {})
        ]
        if not running or waited >= (_START_TIMEOUT if new else _WATCH_SECONDS):
            return "; ".join(new) or None
        time.sleep(_WATCH_SECONDS / 3)


def _invocation(system: TargetSystem, service: str) -> str | None:
    """A token that changes whenever the service restarts, or None if it is not running."""
    shown = system.run("systemctl", "show", "--property=ActiveState,InvocationID", service)
    return shown if "ActiveState=active" in shown.split() else None


def _faults(system: TargetSystem) -> dict[str, str] | None:
    """The faults that the current release's `doctor` finds, or None if that does not run."""
    if not system.live:
        return None
    doctor = system.attempt("timeout", "300", *FACEGATE, "doctor", "--json")
    try:
        checks = json.loads(doctor.stdout)
    except ValueError:
        return None
    return {check["name"]: check["finding"] for check in checks if check["level"] == "fault"}
