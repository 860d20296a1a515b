"""Check a door and say how to fix what is wrong. Nothing here moves the relay."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from facegate.access.reasons import Alarm
from facegate.admin import keys, log
from facegate.admin.recovery import damage
from facegate.daemon.client import DoorClient, DoorError
from facegate.daemon.config import DoorConfig, load_config
from facegate.daemon.ipc.control_messages import Status
from facegate.errors import FacegateError
from facegate.hardware import vitals
from facegate.hardware.clock import SystemClock
from facegate.hardware.events import InputChange, PartKind, PartStatus
from facegate.hardware.readers.opening import reader_name
from facegate.hardware.relay import KernelRelay, led_name
from facegate.install import hardware_check
from facegate.people import Roster

if TYPE_CHECKING:
    from facegate.arrays import Image

_SLOW_CAMERA = 8.0  # Frames a second.
_SETTLING_FRAMES = 15  # Exposure takes a moment to settle.
_DIM = 50  # Mean grey level of the frame's middle.
_GLARE = 0.25  # The share of the frame that is burnt out.
_HOT = 80.0  # °C, where the firmware starts to throttle.
_DISK_LOW, _DISK_FULL = 500 * 2**20, 20 * 2**20
_MAX_DRIFT_SECONDS = 60.0
_NETWORK_ALONE = "so the spoof network decides alone, and a large screen may pass"
_DOORWAY_WARNINGS: dict[str | None, tuple[str, str]] = {
    "learning": (f"not yet seen empty, {_NETWORK_ALONE}", "keep out of view for five seconds"),
    "blank": (
        f"too plain or dark to be evidence, {_NETWORK_ALONE}",
        "light it, or hang something patterned on each side of where visitors stand",
    ),
    "changed": (
        "the view has changed, so visitors may be asked to turn their heads",
        "check that nothing is in front of the camera; a new view is learnt in five minutes",
    ),
}


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAULT = "fault"
    SKIPPED = "skipped"


class Check(Struct, frozen=True):
    """One finding. `upgrade` compares these between releases, so fields and names must stay."""

    name: str
    level: Level
    finding: str
    remedy: str = ""


def checks(
    state: Path, config: Path | None = None, *, quick: bool = False, root: Path = Path("/")
) -> list[Check]:
    """Every check. `quick` opens no device, reads no bundle and loads no numpy."""
    if state.exists() and not os.access(state, os.R_OK | os.X_OK):
        return [Check("state", Level.FAULT, f"{state} is another user's", "run this with sudo")]
    try:
        settings = load_config(config)
    except (FacegateError, OSError) as error:
        found = [_fault("settings", error, "correct the file")]
    else:
        try:
            status = DoorClient(state).status()
        except DoorError:
            status = None
        found = [
            *_storage(state, settings, status, quick),
            _door(status, root),
            *_camera(state, settings, status, quick),
            _doorway(status),
            _relay(state, settings, status, root),
            *_parts(settings, status, quick),
            _clock(state, status, root),
        ]
    return [*found, _disk(state), _throttling(root)]


def _fault(name: str, error: FacegateError | OSError, remedy: str = "") -> Check:
    """The check that an error fails. `remedy` is for an error that has none of its own."""
    if isinstance(error, OSError):
        return Check(name, Level.FAULT, f"{error.filename}: {error.strerror}", remedy)
    return Check(name, Level.FAULT, error.cause, error.remedy or remedy)


def _alarm(status: Status | None, alarm: Alarm) -> FacegateError | None:
    """The cause and remedy of one of a running door's alarms, if it is raised."""
    return FacegateError(*status.faults[alarm]) if status and alarm in status.faults else None


def _storage(
    state: Path, settings: DoorConfig, status: Status | None, quick: bool
) -> Iterator[Check]:
    try:
        roster = Roster.open(state, read_only=True)
    except (FacegateError, OSError) as error:
        yield _fault("state", error)
        return
    with roster:
        yield _ownership(state)
        try:
            entries = log.verify(roster, quick=True)
            yield Check("log", Level.OK, f"none of its entries ({entries:,}) is lost from the end")
        except FacegateError as error:
            yield _fault("log", error)
        if not quick:
            found = damage.problem(roster)
            yield (
                _fault("records", found) if found else Check("records", Level.OK, "none is damaged")
            )
        yield _bundle(roster, settings, status, quick)
        yield _key(bound=keys.hardware_bound(roster), copied=keys.copied(roster))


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
    if problem := _alarm(status, Alarm.BUNDLE):
        return _fault("bundle", problem)
    if quick and not (status and status.bundle):
        return Check("bundle", Level.SKIPPED, "not loaded by a running door")
    if not quick:
        try:
            settings.check(roster.bundles.current())
        except FacegateError as error:
            return _fault("bundle", error)
    if settings.shadow or (status and status.trial == "shadow"):
        remedy = "when the trial is over, take `mode` out of [trial] and restart the door"
        return Check("bundle", Level.WARNING, "in shadow mode, which lets nobody in", remedy)
    if not settings.face.liveness or (status and not status.liveness):
        remedy = "delete `liveness = false` from door.toml, and restart the door"
        return Check("bundle", Level.WARNING, "the spoof check is off: a photo passes", remedy)
    return Check("bundle", Level.OK, "signed by the pinned key, with a spoof check")


def _key(*, bound: bool, copied: bool) -> Check:
    if copied:
        remedy = "stop the services, and run `facegate key rotate`"
        return Check(
            "key", Level.WARNING, "shared with the folder that this was copied from", remedy
        )
    if bound:
        return Check("key", Level.OK, "bound to this Pi's one-time-programmable key")
    remedy = "on a Pi 4 or 5, run `sudo facegate install --program-key`"
    return Check("key", Level.WARNING, "on the disk: whoever takes that can read it all", remedy)


def _door(status: Status | None, root: Path) -> Check:
    if status is None:
        if (root / "etc/systemd/system/facegate.service").exists():
            remedy = "`sudo systemctl start facegate`; `journalctl -u facegate` says why it stopped"
            return Check("door", Level.FAULT, "not running", remedy)
        return Check("door", Level.WARNING, "not running", "start it with `facegate run`")
    if problem := _alarm(status, Alarm.STORAGE):
        return _fault("door", problem)
    own_check = {Alarm.BUNDLE, Alarm.CAMERA, Alarm.CLOCK, Alarm.RELAY, *PartKind}
    if alarms := {name: text for name, text in status.alarms.items() if name not in own_check}:
        finding = f"running, with alarms: {', '.join(alarms)}"
        return Check("door", Level.WARNING, finding, "; ".join(alarms.values()))
    if status.lockdown:
        return Check("door", Level.WARNING, "in lockdown", "end it with `facegate door release`")
    return Check("door", Level.OK, f"version {status.version} is running, for {status.mode}")


def _camera(state: Path, settings: DoorConfig, status: Status | None, quick: bool) -> list[Check]:
    unlit = Check("light", Level.SKIPPED, "no frame was looked at")
    if status is None and quick:
        return [Check("camera", Level.SKIPPED, "no door is running"), unlit]
    if status and not status.camera_ok:
        starting = FacegateError("no frames yet", "try again in a moment")
        return [_fault("camera", _alarm(status, Alarm.CAMERA) or starting), unlit]
    try:
        if status:
            frames, fps = [] if quick else [DoorClient(state).frame()], status.fps
        else:
            frames, fps = hardware_check.capture_frames(settings.camera, _SETTLING_FRAMES)
    except FacegateError as error:
        return [_fault("camera", error), unlit]
    camera = Check("camera", Level.OK, f"{fps:.1f} frames a second")
    if fps < min(_SLOW_CAMERA, 0.8 * settings.camera.fps):
        remedy = "add light, since cameras slow down in the dark; `facegate bench` shows the load"
        camera = Check("camera", Level.WARNING, f"only {camera.finding}", remedy)
    return [camera, _light(frames[-1]) if frames else unlit]


def _light(frame: "Image") -> Check:
    grey = frame.mean(axis=2)
    height, width = grey.shape
    middle = grey[height // 4 : -height // 4, width // 4 : -width // 4].mean()
    finding = f"the middle of the picture is at {middle:.0f} of 255"
    if middle < _DIM:
        remedy = "uncover the lens, and fit a lamp that lights a visitor's face from the front"
        return Check("light", Level.WARNING, f"too dark: {finding}", remedy)
    if (burnt := (grey >= 250).mean()) > _GLARE:
        remedy = "turn the camera away from windows, lamps and the sun"
        return Check("light", Level.WARNING, f"{burnt:.0%} of the picture is glare", remedy)
    return Check("light", Level.OK, finding)


def _doorway(status: Status | None) -> Check:
    """Whether the door knows its doorway well enough to notice a screen that hides it."""
    if not (status and status.camera_ok and status.liveness):
        return Check("doorway", Level.SKIPPED, "no running door is checking for spoofs")
    if status.doorway in _DOORWAY_WARNINGS:
        return Check("doorway", Level.WARNING, *_DOORWAY_WARNINGS[status.doorway])
    return Check("doorway", Level.OK, "known, so a screen that hides it is noticed")


def _relay(state: Path, settings: DoorConfig, status: Status | None, root: Path) -> Check:
    if settings.relay is None:
        return Check("relay", Level.SKIPPED, "door.toml names none")
    if problem := _alarm(status, Alarm.RELAY):  # Its own remedy is to run `doctor`.
        remedy = "run `sudo facegate install`, then reboot"
        return Check("relay", Level.FAULT, problem.cause, remedy)
    leds = root / "sys/class/leds"
    try:
        KernelRelay(settings.relay, leds)
    except FacegateError as error:
        return _fault("relay", error)
    timer = leds / led_name(settings.relay) / "trigger"
    if state.exists() and state.stat().st_uid not in (0, timer.stat().st_uid):
        remedy = "run `sudo facegate install` to put the udev rule back"
        return Check("relay", Level.FAULT, "the door's user may not start its timer", remedy)
    finding = f"GPIO {settings.relay.gpio}, timed by the kernel (`facegate door unlock` tries it)"
    return Check("relay", Level.OK, finding)


def _parts(settings: DoorConfig, status: Status | None, quick: bool) -> Iterator[Check]:
    """One check for each kind of part that runs its own thread."""
    lines = settings.inputs.lines.items(), settings.feedback.lines.items()
    speaker, panel = settings.speaker, settings.panel
    parts = {
        PartKind.READER: [reader_name(reader) for reader in settings.readers],
        PartKind.WIRING: [f"{name} on GPIO {gpio}" for wired in lines for name, gpio in wired],
        PartKind.SPEAKER: [f"plays on {speaker.device}"] if speaker else [],
        PartKind.PANEL: [f"polls address {panel.address} on {panel.port}"] if panel else [],
    }
    problems = {kind: _alarm(status, Alarm(kind)) for kind in parts}
    if status is None and not quick:
        for event in hardware_check.listen(settings):
            if isinstance(event, PartStatus) and (error := event.problem):
                problems[event.kind] = FacegateError(f"{event.part}: {error.cause}", error.remedy)
            elif isinstance(event, InputChange) and event.active:
                parts[PartKind.WIRING].append(f"{event.input} reads as active")
    for kind, named in parts.items():
        if problem := problems[kind]:
            yield _fault(kind.value, problem)
        elif not named:
            yield Check(kind.value, Level.SKIPPED, "door.toml names none")
        elif status is None and quick:
            yield Check(kind.value, Level.SKIPPED, "no door is running")
        else:
            yield Check(kind.value, Level.OK, "; ".join(named))


def _clock(state: Path, status: Status | None, root: Path) -> Check:
    if status:
        trusted, now = status.clock_trusted, status.time
    else:
        clock = SystemClock(state if os.access(state / "clock.json", os.R_OK) else None, root)
        trusted, now = clock.source is not None, clock.now()
    shown = time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(now))
    if not trusted:
        finding = f"nobody has vouched for {shown}, so people with time limits are kept out"
        remedy = "connect it to NTP, fit a battery clock, or run `sudo facegate door trust-clock`"
        return Check("clock", Level.FAULT, finding, remedy)
    if abs(now - time.time()) > _MAX_DRIFT_SECONDS:
        finding = f"the door says {shown}, and the system {time.strftime('%Y-%m-%d %H:%M')}"
        remedy = "set the system with `sudo date -s`, then run `sudo facegate door trust-clock`"
        return Check("clock", Level.WARNING, finding, remedy)
    return Check("clock", Level.OK, f"{shown}, trusted")


def _disk(state: Path) -> Check:
    place = next(path for path in (state, *state.absolute().parents) if path.exists())
    free = shutil.disk_usage(place).free
    finding = f"{free / 2**20:,.0f} MB free"
    if free < _DISK_LOW:
        remedy = "free some, with `sudo apt clean` or `sudo journalctl --vacuum-size=50M`"
        return Check("disk", Level.FAULT if free < _DISK_FULL else Level.WARNING, finding, remedy)
    return Check("disk", Level.OK, finding)


def _throttling(root: Path) -> Check:
    throttling, degrees = vitals.throttling(root), vitals.temperature(root)
    heat = "" if degrees is None else f", at {degrees:.0f} °C"
    if throttling is None:
        return Check("throttling", Level.SKIPPED, f"no Raspberry Pi firmware answers{heat}")
    causes = throttling.now or throttling.since_boot
    if not causes and (degrees or 0) < _HOT:
        return Check("throttling", Level.OK, f"none since boot{heat}")
    remedy = "fit a heat sink or a fan, and shade the case"
    if "under-voltage" in causes:
        remedy = "use the official power supply, and give the lock a supply of its own"
    when = "now" if throttling.now or not causes else "since boot"
    return Check("throttling", Level.WARNING, f"{', '.join(causes) or 'hot'} {when}{heat}", remedy)
