"""`facegate bench`: how fast this machine is, what power it takes, and whether it stays cool."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from facegate.cli.actions import Config, Json
from facegate.cli.shared import note, print_json
from facegate.errors import FacegateError
from facegate.formats.fields import Option
from facegate.text import count

if TYPE_CHECKING:
    from facegate.install.bench import BenchReport

_PHOTOS = Option("photos of faces, or folders of them (default: whoever is at the camera)", "PHOTO")
_SECONDS = Option("how long to work; some minutes will show throttling (default: 10)")
_MAX_SECONDS = 3600


def bench_command(
    state: Path,
    photos: Annotated[Sequence[Path], _PHOTOS] = (),
    *,
    seconds: Annotated[float, _SECONDS] = 10,
    config: Config = None,
    json: Json = False,
) -> None:
    from facegate.daemon.config import load_config
    from facegate.install.bench import measure

    if not 0 < seconds <= _MAX_SECONDS:
        raise FacegateError(f"--seconds is {seconds:g}", f"give more than 0, up to {_MAX_SECONDS}")
    settings = load_config(config)
    note(f"Timing for {seconds:g} s." + ("" if photos else " Look at the camera."))
    report = measure(state, settings, photos, seconds)
    if json:
        print_json(report)
    else:
        _print(report)


def _print(report: "BenchReport") -> None:
    spoof_check = "with" if report.spoof_check else "without"
    print(f"{report.machine}, facegate {report.version}, {count(report.threads, 'thread')}")
    print(f"Recipe {report.recipe}, {spoof_check} a spoof check, timed on {report.source}\n")
    print(f"{'stage':<16}{'median ms':>10}{'95% ms':>10}{'runs':>8}")
    for stage in report.stages:
        print(f"{stage.name:<16}{stage.median_ms:>10.2f}{stage.p95_ms:>10.2f}{stage.runs:>8}")

    rate = f"{report.frames_per_second:g}"
    if report.camera_frames_per_second:
        rate += f"; the camera gave {report.camera_frames_per_second:g}"
    memory = f"{report.peak_memory_mb:.0f} MB at this command's peak"
    if report.door_memory_mb:
        memory += f"; the door's processes use {report.door_memory_mb:.0f} MB"
    heat = throttling = "not reported by this machine"
    if report.peak_celsius is not None:
        heat = f"{report.start_celsius:.0f} °C at the start, {report.peak_celsius:.0f} °C at most"
    if report.throttling:
        now, ever = (
            ", ".join(c) or "none" for c in (report.throttling.now, report.throttling.since_boot)
        )
        throttling = f"now: {now}; since boot: {ever}"
    print(f"\nframes a second  {rate}\nmemory           {memory}")
    print(f"temperature      {heat}\nthrottling       {throttling}")
    power, entry = (
        "no sensor answers",
        f"{report.processor_seconds_per_entry:.3f} processor seconds",
    )
    if report.watts_at_rest and report.watts_at_work:
        power = f"{report.watts_at_rest:.2f} W at rest and {report.watts_at_work:.2f} W at work"
        power += f", by {report.power_sensor}"
        entry = f"{report.joules_per_entry:.3f} J, and {entry}"
    print(f"power            {power}\neach entry       {entry}")
    for remark in report.notes:
        print(f"\n{remark}")
