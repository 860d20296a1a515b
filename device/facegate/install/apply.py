"""The privileged step of the guided set-up, which facegate-setup.service runs as root.

It takes one request from the console, trusts nothing in it, and never opens the state folder's
files. The old settings are saved before any is changed. While that copy exists, the change is on
trial, across a reboot or a power cut too: the door must work, or the copy goes back.
"""

import re
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from facegate.access.reasons import Alarm
from facegate.daemon.client import DoorClient
from facegate.daemon.config import DoorConfig, load_config
from facegate.daemon.ipc import framing
from facegate.daemon.ipc.control_messages import Done, Failure
from facegate.errors import FacegateError
from facegate.files import write_atomic
from facegate.fleet.config import FleetConfig
from facegate.formats.toml_io import edited_toml, read_toml
from facegate.hardware.events import PartKind
from facegate.hardware.relay import LEDS, led_name
from facegate.install import system_files
from facegate.install.system import ALERTS, HOME, SERVICES, SETTINGS, STATE, TargetSystem
from facegate.operations import set_up
from facegate.operations.set_up import RestoreRequest, RewireRequest, SetUpOutcome
from facegate.records.versions import require_current

_TRIAL = f"{HOME}/set-up-trial"
_DOOR_TOML = f"{SETTINGS}/door.toml"
_MAX_REQUEST_BYTES = 2**20
# A fire input that is named but not wired would release a magnet.
_FAILURES = {Alarm.BUNDLE, Alarm.CAMERA, Alarm.FIRE, Alarm.RELAY, *PartKind}
_PAGE_SECONDS = 3.0  # For the browser to load its next page, before the console goes away.
_SETTLE_SECONDS = 10.0  # A silent OSDP link takes this long to count as a fault.
_START_TIMEOUT = 120.0


class _OnTrial(msgspec.Struct):
    """A change: the files by name, where None is no file, and the alarms that the door had."""

    old: dict[str, bytes | None]
    new: dict[str, bytes | None]
    alarms: list[str]
    notes: tuple[str, ...]


def serve(system: TargetSystem, channel: socket.socket) -> None:
    """Take one request, and answer as soon as it is refused or begun."""
    try:
        request = framing.receive(channel, RewireRequest | RestoreRequest, _MAX_REQUEST_BYTES)
        with system.exclusive():
            files = _checked_files(system, request)
    except FacegateError as error:
        framing.send(channel, Failure(error.cause, remedy=error.remedy))
        return
    notes: tuple[str, ...] = ()
    try:
        _report(SetUpOutcome("working"))
        framing.send(channel, Done())  # This fails if the console has given up waiting.
        time.sleep(_PAGE_SECONDS)
        status = DoorClient(system.path(STATE)).status_if_running()
        if isinstance(request, RestoreRequest):
            notes = _restore_state(system, request.passphrase)
        with system.exclusive():
            paths = {name: system.path(f"{SETTINGS}/{name}") for name in files}
            old = {name: at.read_bytes() if at.exists() else None for name, at in paths.items()}
            trial = _OnTrial(old, files, list(status.alarms) if status else [], notes)
            write_atomic(system.path(_TRIAL), msgspec.json.encode(trial))
            _try_out(system, trial, may_reboot=True)
    except (FacegateError, OSError) as error:
        _report(SetUpOutcome("failed", (*notes, str(error))))


def resume(system: TargetSystem) -> None:
    """Finish the trial of a change, if a reboot or a power cut came in the middle of one."""
    if (file := system.path(_TRIAL)).exists():
        with system.exclusive():
            _try_out(
                system, msgspec.json.decode(file.read_bytes(), type=_OnTrial), may_reboot=False
            )
    elif (last := set_up.outcome()) and last.state == "working":
        _report(
            SetUpOutcome("failed", ("it was interrupted before any setting changed: try again",))
        )


def _checked_files(
    system: TargetSystem, request: RewireRequest | RestoreRequest
) -> dict[str, bytes | None]:
    if isinstance(request, RestoreRequest):
        return {name: _checked_file(name, data) for name, data in request.files.items()}
    config = read_toml(door := system.path(_DOOR_TOML), DoorConfig)
    require_current(request.seen, config, "the door's settings")
    return {door.name: edited_toml(door, config, request.wiring.applied_to(config)).encode()}


def _checked_file(name: str, data: bytes) -> bytes:
    """A restored file, if it is the kind of settings that its name says."""
    refusal = FacegateError(
        f"the console may not restore this backup's {name[:80]!r}", "use `sudo facegate restore`"
    )
    if not set_up.restorable(name):
        raise refusal
    if name.endswith(".crt"):
        try:
            chain = x509.load_pem_x509_certificates(data)
        except ValueError:
            raise refusal from None
        return b"".join(each.public_bytes(Encoding.PEM) for each in chain)
    if name.endswith(".key"):
        if not re.fullmatch(rb"[0-9a-fA-F]{32}\s{0,2}", data):
            raise refusal
        return data
    with TemporaryDirectory() as folder:
        (draft := Path(folder, name)).write_bytes(data)
        if name == "fleet.toml":
            read_toml(draft, FleetConfig)
            return data
        load_config(draft)
        config = read_toml(draft, DoorConfig)
    # Root writes to these paths when it pairs a reader.
    keys = (getattr(part, "key_file", None) for part in (*config.readers, config.panel))
    if not all(re.fullmatch(rf"{SETTINGS}/[\w-]+\.key", path) for path in keys if path):
        raise refusal
    return data


def _restore_state(system: TargetSystem, passphrase: str) -> tuple[str, ...]:
    """Restore the uploaded backup as the door's own user, with the services stopped."""
    state = system.path(STATE)
    owner, upload = state.stat(), state / set_up.UPLOAD
    running = system.running()
    command = (sys.executable, "-Pm", "facegate", "--state", str(state), "restore", str(upload))
    try:
        system.run("systemctl", "stop", ALERTS, "facegate-backup.*", *SERVICES)
        done = subprocess.run(
            [*command, "--replace", "--yes"],
            input=f"{passphrase}\n",
            capture_output=True,
            encoding="utf-8",
            user=owner.st_uid,
            group=owner.st_gid,
            extra_groups=[],
        )
    finally:
        system.attempt("systemctl", "start", "--no-block", ALERTS, *running)
        upload.unlink(missing_ok=True)
    if done.returncode:
        raise FacegateError(f"nothing was restored: {_complaint(done.stderr)}")
    return tuple(done.stdout.splitlines())


def _try_out(system: TargetSystem, trial: _OnTrial, *, may_reboot: bool) -> None:
    """Put the new files in place, and keep them if the door works. It is safe to run again."""
    try:
        _put(system, trial.new)
        if may_reboot and _awaits_boot(system):
            _report(SetUpOutcome("rebooting"))
            time.sleep(_PAGE_SECONDS)
            system.run("systemctl", "reboot")
            return
        _require_working(system, trial.alarms)
    except (FacegateError, OSError) as error:
        system.attempt("systemctl", "stop", "facegate")
        try:
            _put(system, trial.old)
        finally:
            system.attempt("systemctl", "start", "facegate")
        outcome = SetUpOutcome(
            "failed", (*trial.notes, f"the old settings are back, because {error}")
        )
    else:
        outcome = SetUpOutcome("kept", trial.notes)
    if "fleet.toml" in trial.new:
        system.attempt("systemctl", "restart", "--no-block", "facegate-fleet")
    _report(outcome)
    system.path(_TRIAL).unlink()
    if _awaits_boot(system):  # The relay has gone back to its old GPIO.
        system.run("systemctl", "reboot")


def _put(system: TargetSystem, files: dict[str, bytes | None]) -> None:
    for name, data in files.items():
        path = system.path(f"{SETTINGS}/{name}")
        if data is None:
            path.unlink(missing_ok=True)
        else:
            write_atomic(path, data, 0o644 if name == "door.toml" else 0o640)
    system_files.write(system)
    system.run("systemctl", "daemon-reload")


def _awaits_boot(system: TargetSystem) -> bool:
    """Whether door.toml names a relay that the kernel lacks. It takes one on only at boot."""
    relay = read_toml(system.path(_DOOR_TOML), DoorConfig).relay
    return relay is not None and not (system.path(str(LEDS)) / led_name(relay)).exists()


def _require_working(system: TargetSystem, known: list[str]) -> None:
    """Restart the door, and raise unless it stays up with no fault but those that were `known`."""
    if system.attempt("systemctl", "restart", "facegate").returncode:
        journal = system.attempt("journalctl", "--unit=facegate", "--output=cat", "--lines=20")
        raise FacegateError(f"the door did not start: {_complaint(journal.stdout)}")
    door, deadline = DoorClient(system.path(STATE)), time.monotonic() + _START_TIMEOUT
    while time.monotonic() < deadline:
        if status := door.status_if_running():
            if new := sorted(status.faults.keys() & _FAILURES - set(known)):
                raise FacegateError(*status.faults[new[0]])
            if status.uptime >= _SETTLE_SECONDS and (status.camera_ok or Alarm.CAMERA in known):
                return
        time.sleep(_SETTLE_SECONDS / 10)
    raise FacegateError("the door did not stay up", "see `journalctl -u facegate`")


def _complaint(output: str) -> str:
    """The last error that the `facegate` command printed."""
    found: list[str] = re.findall(r"^facegate: (.+)", output, re.MULTILINE)
    return found[-1] if found else "it gave no reason"


def _report(outcome: SetUpOutcome) -> None:
    write_atomic(set_up.OUTCOME, msgspec.json.encode(outcome), 0o644)


if __name__ == "__main__":
    resume(pi := TargetSystem(Path("/")))
    listener = socket.socket(fileno=3)  # From facegate-setup.socket.
    listener.setblocking(False)
    with suppress(BlockingIOError, ConnectionError), listener.accept()[0] as connection:
        connection.settimeout(10)
        serve(pi, connection)
