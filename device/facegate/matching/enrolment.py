"""Enrolment at a camera: gathers good frames of varied poses, and says what to do next.

Templates from a few near-identical frames reject their owner on another day far more often.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from facegate.arrays import Floats
from facegate.errors import FaceError, Refusal
from facegate.matching.attempt import most_useful
from facegate.matching.challenge import Challenge, Side
from facegate.matching.rules import stack
from facegate.matching.sample import Sample
from facegate.matching.spoof_check import SpoofVerdict, spoof_verdict
from facegate.matching.verifier import Verifier
from facegate.vision.liveness import SPOOF

MIN_SAMPLES = 3

_EACH_POSE = 2
_FRAMES_APART = 5  # Between two samples of one pose.
_POSE_WAIT_FRAMES = 45  # Good frames, before any pose will do: not everyone can turn.
MAX_TURN_DEGREES = 35
_IMPOSTOR_RATE = 0.01  # A score that this share of strangers reaches is not the same person's.
_CHANGED_AFTER_FRAMES = 5  # Good frames in a row that do not match the samples so far.
_TURN_FRAMES = 90  # To follow one prompt of the head turns.
_NOT_TURNED = "the face may be a picture, and did not turn as asked", "enrol again, in good light"


class _Pose(NamedTuple):
    prompt: str
    guidance: str
    yaw: int
    pitch: int


# A person facing the camera who turns to their own left points to the frame's right.
_POSES = (
    _Pose("turn_back", "look straight at the camera", 0, 0),
    _Pose("turn_left", "turn your head a little to your left", 1, 0),
    _Pose("turn_right", "turn your head a little to your right", -1, 0),
    _Pose("chin_up", "lift your chin a little", 0, 1),
    _Pose("chin_down", "lower your chin a little", 0, -1),
)
_TURN, _NOD = 8, 6  # Degrees from the first sample that make another pose.
_SIDES = {Side.CENTRE: _POSES[0], Side.LEFT: _POSES[1], Side.RIGHT: _POSES[2]}
_WANTED = _EACH_POSE * len(_POSES)


class Gathering:
    """A guided enrolment of one person at a camera.

    Give it each observation of a Tracker until it is complete, or the caller's time is up. If
    the spoof check is in doubt, it asks for head turns as a door does.
    """

    def __init__(self, verifier: Verifier, liveness: bool = True) -> None:
        self.prompt = _POSES[0].prompt  # The latest guidance, as a `Refusal` or a pose's name.
        self._liveness = liveness and verifier.bundle.liveness
        self._refusals: Counter[Refusal] = Counter()
        self._verifier = verifier
        self._stranger_threshold = verifier.bundle.calibration.estimate(_IMPOSTOR_RATE)
        self._good: list[Sample] = []
        self._chosen: dict[_Pose, list[Sample]] = {pose: [] for pose in _POSES}
        self._model: Floats | None = None  # Of the chosen samples.
        self._taken_at: dict[_Pose, int] = {}
        self._excused: set[_Pose] = set()
        self._mismatches = 0
        self._frames = 0
        self._challenge: Challenge | None = None

    def add(self, seen: Sample | FaceError) -> str:
        """Take one observation, and return what to tell the person."""
        self._frames += 1
        if self._challenge and not self._challenge.passed:
            if isinstance(seen, Sample):
                self._follow_turns(self._challenge, seen)
            return self._guidance()
        refusal = seen.reason if isinstance(seen, FaceError) else self._refusal(seen)
        if refusal is not None:
            self._refusals[refusal] += 1
            self.prompt = refusal
            return refusal.guidance
        if isinstance(seen, Sample) and not self.complete:
            self._consider(seen)
        return self._guidance()

    @property
    def progress(self) -> float:
        return sum(map(len, self._chosen.values())) / _WANTED

    @property
    def changed(self) -> bool:
        """Whether another person has taken the first one's place, which ends the enrolment."""
        return self._mismatches >= _CHANGED_AFTER_FRAMES

    @property
    def complete(self) -> bool:
        """Whether to stop, and ask for `samples`."""
        return self.changed or self._turns_failed or not (self._wanted() or self._in_doubt)

    def samples(self) -> list[Sample]:
        """What to enrol. FaceError if there are too few, or the face changed or is in doubt.

        If poses are missing, frames spread over the whole time fill in.
        """
        if self.changed:
            raise FaceError(Refusal.FACE_CHANGED)
        chosen = [sample for samples in self._chosen.values() for sample in samples]
        spare = [sample for sample in self._good if sample not in chosen]
        missing = min(_WANTED - len(chosen), len(spare))
        chosen += [spare[index * len(spare) // missing] for index in range(missing)]
        if len(chosen) < MIN_SAMPLES:
            raise FaceError(
                most_useful(self._refusals, Refusal.TOO_FEW if chosen else Refusal.NO_FACE)
            )
        if self._in_doubt:
            raise FaceError(Refusal.NOT_LIVE, *_NOT_TURNED)
        return chosen

    @property
    def _in_doubt(self) -> bool:
        """Whether head turns must yet be passed."""
        if self._challenge:
            return not self._challenge.passed
        judged = self._liveness and len(self._good) >= MIN_SAMPLES
        live = (spoof_verdict([sample]) is SpoofVerdict.LIVE for sample in self._good)
        return judged and 2 * sum(live) <= len(self._good)

    @property
    def _turns_failed(self) -> bool:
        return self._challenge is not None and self._challenge.failed(self._frames)

    def _guidance(self) -> str:
        if self.changed:
            return Refusal.FACE_CHANGED.guidance
        if self._turns_failed:
            return ": ".join(_NOT_TURNED)
        wanted = self._wanted()
        if self._in_doubt:
            wanted = _SIDES[self._challenge.prompt if self._challenge else Side.CENTRE]
        self.prompt = (wanted or _POSES[0]).prompt
        return wanted.guidance if wanted else "done"

    def _follow_turns(self, challenge: Challenge, sample: Sample) -> None:
        if sample.track != self._good[-1].track:
            self._mismatches = _CHANGED_AFTER_FRAMES
        elif (sample.live_probability or 0) >= SPOOF:
            challenge.add(sample, self._frames)

    def _refusal(self, sample: Sample) -> Refusal | None:
        if sample.repeated:
            return Refusal.FROZEN
        if max(abs(sample.yaw), abs(sample.pitch)) > MAX_TURN_DEGREES:
            return Refusal.TURNED
        denied = self._liveness and spoof_verdict([sample]).denies
        return sample.quality.enrolment_refusal() or (Refusal.NOT_LIVE if denied else None)

    def _consider(self, sample: Sample) -> None:
        score = (
            np.inf if self._model is None else self._verifier.scores([sample], self._model).item()
        )
        if score < self._verifier.threshold:
            # It is left out. On an unbroken track, a near miss is most likely a new pose.
            if score < self._stranger_threshold or sample.track != self._good[-1].track:
                self._mismatches += 1
            return
        self._mismatches = 0
        self._good.append(sample)
        now, pose, wanted = len(self._good), self._pose(sample), self._wanted()
        if wanted and now - max(self._taken_at.values(), default=0) > _POSE_WAIT_FRAMES:
            self._excused.add(wanted)
        if wanted and wanted in self._excused:
            pose = wanted
        rested = now - self._taken_at.get(pose, -_FRAMES_APART) >= _FRAMES_APART
        if rested and len(self._chosen[pose]) < _EACH_POSE:
            self._chosen[pose].append(sample)
            self._taken_at[pose] = now
            # The rule alone, and no network: the camera's thread may be running those.
            outputs = [each.outputs for samples in self._chosen.values() for each in samples]
            self._model = stack([self._verifier.head.rule.enrol(np.stack(outputs))])
        if self._pose(sample) is _POSES[0] and self._in_doubt:
            self._challenge = Challenge([sample], self._frames, _TURN_FRAMES)

    def _pose(self, sample: Sample) -> _Pose:
        """Poses are relative to the first sample, since a camera is seldom level with a face."""
        turn = (sample.yaw - self._good[0].yaw) / _TURN
        nod = (sample.pitch - self._good[0].pitch) / _NOD
        if max(abs(turn), abs(nod)) < 1:
            return _POSES[0]
        return max(_POSES, key=lambda pose: pose.yaw * turn + pose.pitch * nod)

    def _wanted(self) -> _Pose | None:
        return next((pose for pose in _POSES if len(self._chosen[pose]) < _EACH_POSE), None)
