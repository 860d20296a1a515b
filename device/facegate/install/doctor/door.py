"""Checks of the door process, its camera and its wired parts."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from facegate.access.reasons import Alarm
from facegate.daemon.client import DoorClient
from facegate.daemon.config import DoorConfig
from facegate.daemon.ipc.control_messages import Status
from facegate.errors import FacegateError
from facegate.hardware.events import InputChange, PartKind, PartStatus
from facegate.hardware.readers.opening import reader_name
from facegate.hardware.relay import KernelRelay, led_name
from facegate.install import hardware_check
from facegate.install.doctor.check import Check, Level, failed, raised_alarm

if TYPE_CHECKING:
    from facegate.arrays import Image

_SLOW_CAMERA = 8.0  # Frames a second.
_SETTLING_FRAMES = 15  # Exposure takes a moment to settle.
_DIM = 50  # Mean grey level of the frame's middle.
_GLARE = 0.25  # The share of the frame that is burnt out.
_MUST_TURN = "so visitors are asked to turn their heads"
_DOORWAY_WARNINGS: dict[str | None, tuple[str, str]] = {
    "learning": (f"not yet seen empty, {_MUST_TURN}", "keep out of view for five seconds"),
    "blank": (f"too dark to be evidence, {_MUST_TURN}", "light what is behind the visitors"),
    "changed": (
        f"the view has changed, {_MUST_TURN}",
        "check that nothing is in front of the camera; a new view is learnt in five minutes",
    ),
}


def check_door(status: Status | None, root: Path) -> Check:
    if status is None:
        if (root / "etc/systemd/system/facegate.service").exists():
            remedy = "`sudo systemctl start facegate`; `journalctl -u facegate` says why it stopped"
            return Check("door", Level.FAULT, "not running", remedy)
        return Check("door", Level.WARNING, "not running", "start it with `facegate run`")
    if problem := raised_alarm(status, Alarm.STORAGE):
        return failed("door", problem)
    own_check = {Alarm.BUNDLE, Alarm.CAMERA, Alarm.CLOCK, Alarm.RELAY, *PartKind}
    if alarms := {name: text for name, text in status.alarms.items() if name not in own_check}:
        finding = f"running, with alarms: {', '.join(alarms)}"
        return Check("door", Level.WARNING, finding, "; ".join(alarms.values()))
    if status.lockdown:
        return Check("door", Level.WARNING, "in lockdown", "end it with `facegate door release`")
    return Check("door", Level.OK, f"version {status.version} is running, for {status.mode}")


def check_camera(
    state: Path, settings: DoorConfig, status: Status | None, quick: bool
) -> list[Check]:
    unlit = Check("light", Level.SKIPPED, "no frame was looked at")
    if status is None and quick:
        return [Check("camera", Level.SKIPPED, "no door is running"), unlit]
    if status and not status.camera_ok:
        starting = FacegateError("no frames yet", "try again in a moment")
        return [failed("camera", raised_alarm(status, Alarm.CAMERA) or starting), unlit]
    try:
        if status:
            frames, fps = [] if quick else [DoorClient(state).frame()], status.fps
        else:
            frames, fps = hardware_check.capture_frames(settings.camera, _SETTLING_FRAMES)
    except FacegateError as error:
        return [failed("camera", error), unlit]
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


def check_doorway(status: Status | None) -> Check:
    """Whether the door knows its doorway well enough to notice a screen that hides it."""
    if not (status and status.camera_ok and status.liveness):
        return Check("doorway", Level.SKIPPED, "no running door is checking for spoofs")
    if status.doorway in _DOORWAY_WARNINGS:
        return Check("doorway", Level.WARNING, *_DOORWAY_WARNINGS[status.doorway])
    return Check("doorway", Level.OK, "known, so a screen that hides it is noticed")


def check_relay(state: Path, settings: DoorConfig, status: Status | None, root: Path) -> Check:
    if settings.relay is None:
        return Check("relay", Level.SKIPPED, "door.toml names none")
    if problem := raised_alarm(status, Alarm.RELAY):  # Its own remedy is to run `doctor`.
        remedy = "run `sudo facegate install`, then reboot"
        return Check("relay", Level.FAULT, problem.cause, remedy)
    leds = root / "sys/class/leds"
    try:
        KernelRelay(settings.relay, leds)
    except FacegateError as error:
        return failed("relay", error)
    timer = leds / led_name(settings.relay) / "trigger"
    if state.exists() and state.stat().st_uid not in (0, timer.stat().st_uid):
        remedy = "run `sudo facegate install` to put the udev rule back"
        return Check("relay", Level.FAULT, "the door's user may not start its timer", remedy)
    finding = f"GPIO {settings.relay.gpio}, timed by the kernel (`facegate door unlock` tries it)"
    return Check("relay", Level.OK, finding)


def check_parts(settings: DoorConfig, status: Status | None, quick: bool) -> Iterator[Check]:
    """One check for each kind of part that runs its own thread."""
    lines = settings.inputs.lines.items(), settings.feedback.lines.items()
    speaker, panel = settings.speaker, settings.panel
    parts = {
        PartKind.READER: [reader_name(reader) for reader in settings.readers],
        PartKind.WIRING: [f"{name} on GPIO {gpio}" for wired in lines for name, gpio in wired],
        PartKind.SPEAKER: [f"plays on {speaker.device}"] if speaker else [],
        PartKind.PANEL: [f"polls address {panel.address} on {panel.port}"] if panel else [],
    }
    problems = {kind: raised_alarm(status, Alarm(kind)) for kind in parts}
    if status is None and not quick:
        for event in hardware_check.listen(settings):
            if isinstance(event, PartStatus) and (error := event.problem):
                problems[event.kind] = FacegateError(f"{event.part}: {error.cause}", error.remedy)
            elif isinstance(event, InputChange) and event.active:
                parts[PartKind.WIRING].append(f"{event.input} reads as active")
    for kind, named in parts.items():
        if problem := problems[kind]:
            yield failed(kind.value, problem)
        elif not named:
            yield Check(kind.value, Level.SKIPPED, "door.toml names none")
        elif status is None and quick:
            yield Check(kind.value, Level.SKIPPED, "no door is running")
        else:
            yield Check(kind.value, Level.OK, "; ".join(named))
