"""What a trial's attempts say of the machine: its power, its heat and its throttling."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean, median

import msgspec

from facegate.trial_format import TrialAttempt


class Device(msgspec.Struct, kw_only=True):
    """None is a figure that the door did not record."""

    hardware: str | None
    power_sensor: str | None
    watts_at_rest: float | None
    cores_at_rest: float | None  # Processor seconds in each second.
    joules_per_entry: float | None
    joules_above_rest: float | None  # What an entry adds to the same time at rest.
    processor_seconds_per_entry: float | None
    median_celsius: float | None
    peak_celsius: float | None
    throttled: int | None  # Attempts that ended while the firmware gave any cause.
    throttling: dict[str, int]


def describe_device(attempts: Sequence[TrialAttempt]) -> Device:
    """An entry is a granted genuine attempt, and bears its share of those that failed."""
    genuine = [each for each in attempts if each.kind == "genuine"]
    entries = sum(each.outcome == "granted" for each in genuine)
    work = [each.usage for each in genuine if each.usage]
    rests = [each.rest for each in attempts if each.rest]

    def per_entry(costs: Sequence[float]) -> float | None:
        return fmean(costs) * len(genuine) / entries if costs and entries else None

    at_rest = _weighted([(each.watts, each.seconds) for each in rests if each.watts is not None])
    metered = [(each.watts, each.seconds) for each in work if each.watts is not None]
    added = [(watts - at_rest) * seconds for watts, seconds in metered if at_rest is not None]
    loads = [
        (each.processor_seconds / each.seconds, each.seconds) for each in rests if each.seconds
    ]
    degrees = [each.celsius for each in attempts if each.celsius is not None]
    causes = [each.throttling for each in attempts if each.throttling is not None]
    return Device(
        hardware=attempts[0].hardware,
        power_sensor=attempts[0].power_sensor,
        watts_at_rest=at_rest,
        cores_at_rest=_weighted(loads),
        joules_per_entry=per_entry([watts * seconds for watts, seconds in metered]),
        joules_above_rest=per_entry(added),
        processor_seconds_per_entry=per_entry([each.processor_seconds for each in work]),
        median_celsius=median(degrees) if degrees else None,
        peak_celsius=max(degrees, default=None),
        throttled=sum(map(bool, causes)) if causes else None,
        throttling=dict(Counter(cause for each in causes for cause in each)),
    )


def by_device(attempts: Sequence[TrialAttempt]) -> list[list[TrialAttempt]]:
    """The attempts of each machine and sensor, since an SD card may move between them."""
    devices: dict[object, list[TrialAttempt]] = {}
    for attempt in attempts:
        devices.setdefault((attempt.hardware, attempt.power_sensor), []).append(attempt)
    return list(devices.values())


def _weighted(values: Sequence[tuple[float, float]]) -> float | None:
    """The mean of some (value, seconds), over their time."""
    seconds = sum(length for _, length in values)
    return sum(value * length for value, length in values) / seconds if seconds else None
