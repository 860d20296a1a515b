"""Records the measures of each attempt in a field trial. No frame is kept."""

import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from statistics import fmean
from weakref import WeakKeyDictionary

import cv2
from msgspec.structs import asdict

from facegate import site_time
from facegate.access.messages import StartCapture
from facegate.access.reasons import FAILURES
from facegate.arrays import Floats, Image
from facegate.daemon.config import DoorConfig
from facegate.daemon.recognition.decision import Decision
from facegate.errors import FaceError, Refusal
from facegate.hardware import vitals
from facegate.matching.representations.pixels import patch
from facegate.matching.sample import Sample
from facegate.matching.verifier import Verifier
from facegate.records.door.trial_store import ANYONE
from facegate.records.retention import DAY
from facegate.trial_format import Features, Header, TrialAttempt, Usage, feature_key
from facegate.vision.face import Face

_PERIODS = {"attempt": 0.05, "rest": 2.0}  # Seconds between readings, which themselves take power.


class TrialRecorder:
    """Records each attempt of a field trial.

    `store` takes the arguments of `TrialStore.add`, which decides whether features may stay.
    """

    def __init__(
        self, config: DoorConfig, store: Callable[[Header, TrialAttempt, float], object]
    ) -> None:
        self._config = config
        self._store = store
        self._frame: Image | None = None
        self._patches: WeakKeyDictionary[Sample, Floats] = WeakKeyDictionary()
        self._sensor = vitals.power_sensor()
        self._activity, self._meter = "", vitals.PowerMeter(None)
        self._usage: dict[str, Usage] = {}

    def meter(self, activity: str) -> None:
        """Say what the door is doing: an "attempt", "rest", or anything else, which goes unread."""
        if activity != self._activity:
            self._usage[self._activity] = Usage(*self._meter.stop())
            sensor = self._sensor if activity in _PERIODS else None
            self._activity = activity
            self._meter = vitals.PowerMeter(sensor, _PERIODS.get(activity, 0))

    def add_frame(self, frame: Image, seen: Sample | FaceError, face: Face | None) -> None:
        self._frame = frame
        if isinstance(seen, Sample) and face:
            self._patches[seen] = patch(frame, face.eyes)

    def record(
        self,
        verifier: Verifier,
        order: StartCapture,
        samples: Sequence[Sample],
        decision: Decision,
    ) -> None:
        self.meter("")
        if order.person is None and decision.reason is Refusal.NO_FACE:
            return  # A passer-by.
        bundle, seconds = verifier.bundle, max(time.monotonic() - order.since, 0)
        header = Header(
            door=self._config.name,
            bundle=bundle.id,
            recipe=bundle.recipe,
            representation=bundle.manifest.design.representation,
            threshold=verifier.threshold,
            false_accept_rate=verifier.false_accept_rate,
            calibration=bundle.calibration,
        )
        chances = [each.live_probability for each in samples if each.live_probability is not None]
        judged, throttling = decision.reason in FAILURES, vitals.throttling()
        attempt = TrialAttempt(
            time=datetime.fromtimestamp(site_time.now() - seconds, UTC).astimezone(),
            claimed=order.person or decision.person or ANYONE,
            outcome="granted" if decision.person else "denied" if judged else "refused",
            reason=decision.reason,
            score=decision.score,
            live_probability=fmean(chances) if chances else None,
            seconds=seconds,
            frames=len(samples),
            quality=_means([asdict(each.quality) for each in samples]) or self._light(),
            stages=_means([each.seconds for each in samples]),
            hardware=vitals.model(),
            power_sensor=self._sensor.name if self._sensor else None,
            usage=self._usage.pop("attempt", None),
            rest=self._usage.pop("rest", None),
            celsius=vitals.temperature(),
            throttling=throttling.now if throttling else None,
            features={} if decision.score is None else self._features(header, samples),
        )
        self._store(header, attempt, site_time.now() + self._config.trial.feature_days * DAY)

    def _light(self) -> dict[str, float]:
        """With no face to measure, the brightness of the whole picture."""
        return {} if self._frame is None else {"brightness": fmean(cv2.mean(self._frame)[:3])}

    def _features(self, header: Header, samples: Sequence[Sample]) -> Features:
        """The door's own vectors, and the patches from which the papers' recipes start."""
        vectors = {
            "pixels": [self._patches[each] for each in samples],
            feature_key(header.representation): [each.vector for each in samples],
        }
        return {
            kind: [row.astype("<f2").tobytes() for row in rows] for kind, rows in vectors.items()
        }


def _means(rows: Sequence[dict[str, float]]) -> dict[str, float]:
    """A key that a row lacks, such as a stage that a tracked frame skipped, counts as zero."""
    keys = dict.fromkeys(key for row in rows for key in row)
    return {key: fmean(row.get(key, 0.0) for row in rows) for key in keys}
