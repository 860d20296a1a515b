"""What results.json holds: a `Result` for each system. Rates are fractions."""

import msgspec

from facegate_trainer.evaluation.metrics.intervals import Interval
from facegate_trainer.evaluation.metrics.spoofs import Spoofing


class Point(msgspec.Struct):
    """An operating point: the error rates at a threshold."""

    far: float
    frr: float
    hter: float
    wer: float | None = None
    threshold: float | None = None  # None where groups or clients have different ones.


class Criterion(msgspec.Struct):
    """Thresholds set on the other groups (a priori), and on the tested claims (a posteriori)."""

    name: str
    a_priori: Point
    a_posteriori: Point


class SteppedRates(msgspec.Struct):
    """The error rates under one form of the stepped search."""

    name: str
    development: Point  # On the claims that set the thresholds.
    test: Point


class Part(msgspec.Struct):
    """Some of the claims, at the system's own threshold. A rate with no claims is None."""

    genuine: int
    impostor: int
    eer: float | None
    far: float | None
    frr: float | None
    intervals: dict[str, Interval]
    criteria: list[Criterion] = []
    eer_minus: dict[str, Interval] = {}


class Result(msgspec.Struct, kw_only=True):
    name: str
    network: str
    eer: float
    far: float
    frr: float
    hter: float
    accuracy: float | None
    threshold: float | None
    threshold_from: str
    caution: str | None
    intervals: dict[str, Interval]
    protocol: str
    precision: str
    genuine: int
    impostor: int
    clients: int
    failure_to_enrol: float
    failure_to_acquire: float
    refusals: dict[str, int]
    enrolment_refusals: dict[str, int]
    eer_of_acquired: float | None
    identification: float | None
    unquantised: Part | None = msgspec.field(name="float")
    spoof: Spoofing | None
    eer_minus: dict[str, Interval] = {}  # The interval of this EER minus each other system's.
    criteria: list[Criterion]
    decisions: list[SteppedRates]
    groups: dict[str, Part]
    conditions: dict[str, Part]
    labels: dict[str, dict[str, Part]]
