"""Checks of the computer: its clock, disk, power and temperature."""

import os
import shutil
import time
from pathlib import Path

from facegate.daemon.ipc.control_messages import Status
from facegate.hardware import vitals
from facegate.hardware.clock import SystemClock
from facegate.install.doctor.check import Check, Level

_HOT = 80.0  # °C, where the firmware starts to throttle.
_DISK_LOW, _DISK_FULL = 500 * 2**20, 20 * 2**20
_MAX_DRIFT_SECONDS = 60.0


def check_clock(state: Path, status: Status | None, root: Path) -> Check:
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


def check_disk(state: Path) -> Check:
    place = next(path for path in (state, *state.absolute().parents) if path.exists())
    free = shutil.disk_usage(place).free
    finding = f"{free / 2**20:,.0f} MB free"
    if free < _DISK_LOW:
        remedy = "free some, with `sudo apt clean` or `sudo journalctl --vacuum-size=50M`"
        return Check("disk", Level.FAULT if free < _DISK_FULL else Level.WARNING, finding, remedy)
    return Check("disk", Level.OK, finding)


def check_throttling(root: Path) -> Check:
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
