"""Time each stage of a face check on this machine, with the door's own bundle."""

import resource
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from statistics import fmean
from time import perf_counter, sleep

import cv2
import numpy as np
from msgspec import Struct

from facegate.arrays import Image
from facegate.daemon.client import DoorClient
from facegate.daemon.config import DoorConfig
from facegate.errors import FaceError, FacegateError, Refusal
from facegate.hardware import vitals
from facegate.install import hardware_check
from facegate.matching.attempt import MIN_FRAMES
from facegate.matching.template import Template
from facegate.matching.verifier import Verifier
from facegate.records import Roster
from facegate.version import VERSION
from facegate.vision.doorway import DoorwayMemory
from facegate.vision.photos import list_photos, read_image

NEW_FRAME, TRACKED_FRAME, EVERY_NETWORK = "new frame", "tracked frame", "every network"

_MAX_FRAMES = 30
_TRACK_LENGTH = 4  # Frames from one run of the detector to the next.
_REST_SECONDS = 3
_SERVICE = Path("/sys/fs/cgroup/system.slice/facegate.service/cgroup.procs")

Round = Callable[[], Iterator[tuple[str, float]]]
"""Does the work once, and yields the seconds that each stage took."""


class StageTiming(Struct, frozen=True):
    """How long one stage of a frame took."""

    name: str
    runs: int
    median_ms: float
    p95_ms: float


class BenchReport(Struct, frozen=True, kw_only=True):
    """The figures. `source` is "photos", "camera" or "known inputs". None means not known."""

    version: str
    machine: str
    recipe: str
    spoof_check: bool
    threads: int
    source: str
    notes: list[str]
    stages: list[StageTiming]
    frames_per_second: float
    camera_frames_per_second: float | None
    peak_memory_mb: float
    door_memory_mb: float | None
    start_celsius: float | None
    peak_celsius: float | None
    throttling: vitals.Throttling | None
    power_sensor: str | None
    watts_at_rest: float | None
    watts_at_work: float | None
    joules_per_entry: float | None
    processor_seconds_per_entry: float


def measure(state: Path, config: DoorConfig, photos: Sequence[Path], seconds: float) -> BenchReport:
    """Time `photos`; else a face at the camera; else each network on its known input."""
    cv2.setNumThreads(1)  # As at the door.
    with Roster.open(state, read_only=True) as roster:
        verifier = Verifier(roster.bundles.current(), threads=config.face.threads)
    notes, camera_fps = [], None
    if photos:
        source, frames = "photos", _read(verifier, photos)
    else:
        try:
            frames, camera_fps = _camera_frames(state, config)
            source, frames = "camera", _with_faces(verifier, frames)
        except FacegateError as error:
            source, frames = "known inputs", []
            notes.append(
                "With no face to time, these are the networks alone, each on its known input. A "
                "real frame takes longer: give photos to time all of it."
            )
            notes.append(f"The camera gave no face: {error}.")
    if DoorClient(state).running():
        notes.append("The door was running, and shared the processor.")

    one_round = _frames_round(verifier, frames) if frames else _networks_round(verifier)
    meter = vitals.PowerMeter(sensor := vitals.power_sensor())
    sleep(min(seconds, _REST_SECONDS) if sensor else 0)
    (_, _, at_rest), meter = meter.stop(), vitals.PowerMeter(sensor)
    timings, degrees = _repeat(one_round, seconds)
    elapsed, worked, at_work = meter.stop()
    first, later = (
        fmean(timings.get(name) or timings[EVERY_NETWORK]) for name in (NEW_FRAME, TRACKED_FRAME)
    )
    entry = first + (MIN_FRAMES - 1) * later  # Seconds of work.
    return BenchReport(
        version=VERSION,
        machine=vitals.model(),
        recipe=verifier.bundle.recipe,
        spoof_check=verifier.bundle.liveness,
        threads=verifier.parts.threads,
        source=source,
        notes=notes,
        stages=[_stage(name, times) for name, times in timings.items()],
        frames_per_second=round(1 / later, 1),
        camera_frames_per_second=round(camera_fps, 1) if camera_fps else None,
        peak_memory_mb=_peak_memory(),
        door_memory_mb=_door_memory(),
        start_celsius=next(iter(degrees), None),
        peak_celsius=max(degrees, default=None),
        throttling=vitals.throttling(),
        power_sensor=sensor.name if sensor else None,
        watts_at_rest=at_rest,
        watts_at_work=at_work,
        joules_per_entry=at_work and at_work * entry,
        processor_seconds_per_entry=entry * worked / elapsed,
    )


def _read(verifier: Verifier, places: Sequence[Path]) -> list[Image]:
    photos = [photo for place in places for photo in list_photos(place)][:_MAX_FRAMES]
    try:
        return _with_faces(verifier, [read_image(photo) for photo in photos])
    except FaceError as error:
        raise FacegateError(f"nothing to time in {', '.join(map(str, places))}: {error}") from None


def _camera_frames(state: Path, config: DoorConfig) -> tuple[list[Image], float]:
    door = DoorClient(state)
    if door.running():
        return [door.frame() for _ in range(_MAX_FRAMES)], door.status().fps
    return hardware_check.capture_frames(config.camera, _MAX_FRAMES)


def _with_faces(verifier: Verifier, frames: list[Image]) -> list[Image]:
    usable, refusal = [], FaceError(Refusal.TOO_FEW, "there are no photos")
    for frame in frames:
        if isinstance(seen := verifier.tracker(liveness=False).observe(frame), FaceError):
            refusal = seen
        else:
            usable.append(frame)
    if not usable:
        raise refusal
    return usable


def _frames_round(verifier: Verifier, frames: list[Image]) -> Round:
    """A clear member's frames as the door takes them in an attempt, with all of the spoof check."""

    def template(frame: Image) -> Template:
        features = verifier.sample(frame, liveness=False).features
        return Template.of(verifier.part(name, features[name].vector[None]) for name in features)

    coming = cycle([(frame, template(frame)) for frame in frames])
    doorway = DoorwayMemory()
    doorway.remember(frames[0])  # Any view takes as long to look for.

    def one_round() -> Iterator[tuple[str, float]]:
        (frame, claimed), tracker = next(coming), verifier.tracker(doorway=doorway)
        began = perf_counter()
        if isinstance(sample := tracker.observe(frame), FaceError):
            raise sample
        sampled = perf_counter()
        verifier.match([sample], claimed, liveness=False)
        decided = perf_counter()
        yield from sample.seconds.items()
        yield "doorway, frozen", sampled - began - sum(sample.seconds.values())
        yield "score", decided - sampled
        yield NEW_FRAME, decided - began
        for _ in range(_TRACK_LENGTH - 1):
            began = perf_counter()
            tracker.observe(frame)
            yield TRACKED_FRAME, perf_counter() - began

    return one_round


def _networks_round(verifier: Verifier) -> Round:
    parts = verifier.parts
    names = [name for name in verifier.bundle.parts if f"{name}.question" in parts]
    names = [name for name in names if not name.endswith("-float")]
    networks = {name: (parts.network(name), parts.array(f"{name}.question")) for name in names}
    inputs = {name: np.resize(asked, net.shape) for name, (net, asked) in networks.items()}

    def one_round() -> Iterator[tuple[str, float]]:
        total = 0.0
        for name, (network, _) in networks.items():
            began = perf_counter()
            network(*inputs[name])
            total += (taken := perf_counter() - began)
            yield name, taken
        yield EVERY_NETWORK, total

    return one_round


def _repeat(one_round: Round, seconds: float) -> tuple[dict[str, list[float]], list[float]]:
    """Each stage's times, and the temperature after each round."""
    timings: dict[str, list[float]] = defaultdict(list)
    degrees = [vitals.temperature()]
    end = perf_counter() + seconds
    while not timings or perf_counter() < end:
        for stage, taken in one_round():
            timings[stage].append(taken)
        degrees.append(vitals.temperature())
    return timings, [reading for reading in degrees if reading is not None]


def _stage(name: str, seconds: list[float]) -> StageTiming:
    median, p95 = np.percentile(seconds, [50, 95]) * 1000
    return StageTiming(name, len(seconds), round(float(median), 3), round(float(p95), 3))


def _peak_memory() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return round(peak / (2**20 if sys.platform == "darwin" else 2**10), 1)


def _door_memory() -> float | None:
    """The proportional set size of the installed door's processes. Only root may ask."""
    with suppress(OSError):
        rollups = [Path(f"/proc/{pid}/smaps_rollup") for pid in _SERVICE.read_text().split()]
        lines = [line for rollup in rollups for line in rollup.read_text().splitlines()]
        kilobytes = sum(int(line.split()[1]) for line in lines if line.startswith("Pss:"))
        return round(kilobytes / 2**10, 1) or None
    return None
