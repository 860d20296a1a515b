"""Install, upgrade and uninstall."""

import json
import shutil
import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from facegate.install import release
from facegate.install.system import CURRENT, HOME, SERVICES, SETTINGS, STATE, InstallError, System

_PROBATION = 15.0  # Longer than the door's watchdog, so that a release that hangs is seen to.
_PATIENCE = 90.0  # For a slow Pi to load its networks and start its camera.


def install(system: System, source: Path | None) -> None:
    """Set everything up. Run again, it changes only what differs."""
    system.check()
    with system.exclusive():
        old = new = release.current(system)
        if source:
            offline = release.is_wheelhouse(source)
            _add_packages(system, offline=offline)
            new = release.build(system, source, offline=offline)
        if new is None:
            raise InstallError(
                "facegate is not installed yet: run install.sh in a checkout, or name a checkout, "
                "a wheel or a folder of wheels with --from"
            )
        if old and new != old:
            _replace(system, old, new)
        else:
            _activate(system, new)
        system.run("systemctl", "enable", "facegate-key", "facegate", "facegate-fleet")
        if system.live:
            system.run("systemctl", "start", "facegate-key")
        if system.live and old in (None, new):
            # No wait: after a change of relay, the door cannot start until the Pi has rebooted.
            system.run("systemctl", "restart", "--no-block", "facegate")


def upgrade(system: System, wheels: Path) -> None:
    """Move to the release in `wheels`, with no network."""
    system.check()
    if (old := release.current(system)) is None:
        raise InstallError(f"facegate is not installed yet: run `facegate install --from {wheels}`")
    with system.exclusive():
        new = release.build(system, wheels, offline=True)
        if new == old:
            print(f"Release {old} is already installed.")
        else:
            _replace(system, old, new)


def uninstall(system: System, *, purge: bool) -> None:
    """Remove the program. People, keys and door.toml go too only with `purge`."""
    from facegate.install import layout

    if system.has_os:
        system.check()
    with system.exclusive():
        if system.has_os:
            for service in (*SERVICES, "facegate-key"):
                if system.live:
                    system.attempt("systemctl", "stop", service)
                system.attempt("systemctl", "disable", service)
        layout.remove(system)
        for folder in (HOME, STATE, SETTINGS) if purge else (HOME,):
            if system.path(folder).exists():
                shutil.rmtree(system.path(folder))
    if system.has_os:
        system.attempt("userdel", "facegate-kiosk")
        if purge:  # Otherwise the user stays, so that no new one inherits the state's files.
            system.attempt("userdel", "facegate")
    if system.live:
        system.run("systemctl", "daemon-reload")


def _add_packages(system: System, *, offline: bool) -> None:
    def lacks(package: str) -> bool:
        query = ("dpkg-query", "--show", "--showformat=${db:Status-Status}", package)
        return system.attempt(*query).stdout != "installed"

    apt = ("DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-oDPkg::Lock::Timeout=300")
    missing = [package for package in ("python3-venv", "python3-picamera2") if lacks(package)]
    if missing and not offline:
        print(f"Installing {' and '.join(missing)} with apt", flush=True)
        system.attempt(*apt, "update")
        for package in missing:
            system.attempt(*apt, "install", "--yes", "--no-install-recommends", package)
    if lacks("python3-venv"):
        raise InstallError("python3-venv is missing: run `sudo apt install python3-venv`")
    if lacks("python3-picamera2"):
        print(
            "Only a USB camera will work until you run "
            "`sudo apt install --no-install-recommends python3-picamera2`."
        )


def _activate(system: System, name: str) -> None:
    """Make a release current, with the units and rules that came with it."""
    for line in system.run(release.program(name), "install", "--files-only").splitlines():
        _say(line)
    release.make_current(system, name)
    system.run("systemd-sysusers", "/etc/sysusers.d/facegate.conf")
    system.run("install", "-d", "-m0700", "-ofacegate", "-gfacegate", STATE)
    system.run("install", "-d", "-m0755", "-oroot", "-gfacegate", SETTINGS)
    if system.live:
        system.run("systemctl", "daemon-reload")
        system.run("udevadm", "control", "--reload")
        system.attempt("systemctl", "restart", "systemd-modules-load")
        system.run("udevadm", "trigger", "--settle", "-sleds", "-sgpio", "-sdma_heap")


def _replace(system: System, old: str, new: str) -> None:
    """Put the new release on probation, and go back unless it works as well as the old one did."""
    _activate(system, old)  # Fails, as on a mistake in door.toml, if there would be no way back.
    running = [name for name in SERVICES if system.live and _invocation(system, name)]
    faults = _faults(system)
    # /tmp is emptied at boot, so a power cut leaves no second copy of anyone's template.
    with tempfile.TemporaryDirectory(prefix="facegate-") as keep, _uninterrupted():
        try:
            if system.live:
                system.run("systemctl", "stop", *SERVICES)
                system.run("cp", "--archive", STATE, f"{keep}/draft")
                Path(keep, "draft").rename(Path(keep, "state"))
            _activate(system, new)
            problem = _probation(system, running, faults)
        except (InstallError, OSError) as error:
            problem = str(error)
        except KeyboardInterrupt:
            problem = "the upgrade was interrupted"
        if problem:
            _say(f"Going back to {old}")
            _go_back(system, old, running, faults, Path(keep, "state"))
    release.remove_others(system)
    if problem:
        raise InstallError(f"release {new} was not kept, and {old} is back: {problem}")
    print(f"Upgraded from {old} to {new}.")


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """A dropped SSH session must not leave the door stopped, or an unproven release in charge."""
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGHUP, before)


def _say(text: str) -> None:
    with suppress(OSError):  # The terminal may have gone.
        print(text, flush=True)


def _go_back(
    system: System, old: str, running: list[str], faults: dict[str, str] | None, copy: Path
) -> None:
    """The state stays as it is, with what was logged meanwhile, unless it no longer opens."""
    try:
        if system.live:
            system.attempt("systemctl", "stop", *SERVICES)
        release.make_current(system, old)  # First, in case its files cannot be written.
        _activate(system, old)
        opened = faults is not None and "state" not in faults
        if opened and copy.exists() and "state" in (_faults(system) or {}):
            _restore(system, copy)
    finally:
        if running:
            system.run("systemctl", "start", *running)


def _restore(system: System, copy: Path) -> None:
    _say("Restoring the state as it was before the upgrade")
    system.run("cp", "--archive", "--no-target-directory", str(copy), f"{STATE}.restored")
    system.run("sync", "--file-system", f"{STATE}.restored")
    spoilt = system.path(STATE).rename(system.path(f"{STATE}.spoilt"))
    system.path(f"{STATE}.restored").rename(system.path(STATE))
    shutil.rmtree(spoilt)


def _probation(system: System, running: list[str], before: dict[str, str] | None) -> str | None:
    """What is wrong with the current release that was not wrong `before`, if anything."""
    if not system.live:
        return None
    started = {}
    if running:
        _say(f"Watching {', '.join(running)}")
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
        if not running or waited >= (_PATIENCE if new else _PROBATION):
            return "; ".join(new) or None
        time.sleep(_PROBATION / 3)


def _invocation(system: System, service: str) -> str | None:
    """A token that changes whenever the service restarts, or None if it is not running."""
    shown = system.run("systemctl", "show", "--property=ActiveState,InvocationID", service)
    return shown if "ActiveState=active" in shown.split() else None


def _faults(system: System) -> dict[str, str] | None:
    """The current release's own account of what is wrong, or None if it cannot give one."""
    if not system.live:
        return None
    doctor = system.attempt(
        "timeout", "300", f"{CURRENT}/bin/facegate", "--state", STATE, "doctor", "--json"
    )
    try:
        checks = json.loads(doctor.stdout)
    except ValueError:
        return None
    return {check["name"]: check["finding"] for check in checks if check["level"] == "fault"}
