"""Install, upgrade and uninstall."""

import shutil
from pathlib import Path

from facegate.install import packages, release, rollback
from facegate.install.system import (
    ALERTS,
    HELPERS,
    HOME,
    SERVICES,
    SETTINGS,
    STATE,
    InstallError,
    TargetSystem,
    say,
)


def install(system: TargetSystem, source: Path | None) -> None:
    """Set everything up. Run again, it changes only what differs."""
    system.check()
    with system.exclusive():
        old = new = release.current(system)
        if source:
            offline = release.is_wheelhouse(source)
            packages.add(system, offline=offline)
            new = release.build(system, source, offline=offline)
        if new is None:
            raise InstallError(
                "facegate is not installed yet",
                "run install.sh in a checkout, or name a checkout, a wheel or a folder of wheels "
                "with --from",
            )
        _move(system, old, new)
        system.run("systemctl", "enable", "facegate-key", "facegate", "facegate-fleet", ALERTS)


def upgrade(system: TargetSystem, wheels: Path) -> None:
    """Move to the release in `wheels`, with no network."""
    system.check()
    if (old := release.current(system)) is None:
        raise InstallError(
            "facegate is not installed yet", f"run `facegate install --from {wheels}`"
        )
    with system.exclusive():
        new = release.build(system, wheels, offline=True)
        if new == old:
            say(f"Release {old} is already installed.")
        else:
            _move(system, old, new)


def uninstall(system: TargetSystem, *, purge: bool) -> None:
    """Remove the program. People, keys and door.toml go too only with `purge`."""
    from facegate.install import system_files

    if system.has_os:
        system.check()
    with system.exclusive():
        if system.live:
            system.attempt("systemctl", "stop", *HELPERS)
        if system.has_os:
            for service in (*SERVICES, ALERTS, "facegate-key"):
                if system.live:
                    system.attempt("systemctl", "stop", service)
                system.attempt("systemctl", "disable", service)
        system_files.remove(system)
        system.path("/var/lib/systemd/timers/stamp-facegate-backup.timer").unlink(missing_ok=True)
        for folder in (HOME, STATE, SETTINGS) if purge else (HOME,):
            if system.path(folder).exists():
                shutil.rmtree(system.path(folder))
    if system.has_os:
        system.attempt("userdel", "facegate-kiosk")
        if purge:  # Otherwise the user stays, so that no new one inherits the state's files.
            system.attempt("userdel", "facegate")
    if system.live:
        system.run("systemctl", "daemon-reload")


def _move(system: TargetSystem, old: str | None, new: str) -> None:
    try:
        # A release that was built for the OS's previous version no longer runs.
        if old and old != new and old.endswith(system.os_release):
            rollback.replace(system, old, new)
            return
        release.activate(system, new)
        if system.live:
            system.run("systemctl", "start", "facegate-key")
            # No wait: after a change of relay, the door cannot start until the Pi has rebooted.
            system.run("systemctl", "restart", "--no-block", "facegate")
    finally:
        release.remove_others(system)
