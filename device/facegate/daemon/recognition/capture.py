"""One attempt at the camera, from `StartCapture` to its decision.

    collect samples -> compare -> [head turns -> compare again] -> Decision

A decision rests on the latest frames captured after the claim, and each must pass by itself. Two
clear frames are accepted at once, and three that all fail are denied at once. Otherwise the last
three of five decide.
"""

from collections.abc import Callable, Iterable, Sequence
from random import SystemRandom
from statistics import fmean

from facegate.access.messages import StartCapture
from facegate.access.prompts import LOOK
from facegate.access.reasons import Denial
from facegate.access.rules import Rules
from facegate.daemon.recognition.challenge import Challenge
from facegate.daemon.recognition.decision import Decision
from facegate.errors import FaceError, Refusal
from facegate.matching.attempt import MIN_FRAMES, Attempt
from facegate.matching.sample import Sample
from facegate.matching.tracker import Observation

_CLEAR_FRAMES = 2
_GUIDE_AFTER_FRAMES = 3  # So that one bad frame does not make the light flicker.

Decide = Callable[[Sequence[Sample], Sequence[Sample]], Decision]
"""Compares some samples, and any turned ones of a challenge, with whoever was claimed."""


class CaptureAttempt:
    """`add` the frames captured after the claim until one gives a decision."""

    def __init__(
        self,
        order: StartCapture,
        rules: Rules,
        decide: Decide,
        earlier: Iterable[Observation],
        now: float,
    ) -> None:
        self.order = order
        self.prompt = LOOK
        self._rules = rules
        self._decide = decide
        self._attempt = Attempt(earlier)
        self._judged: list[Sample] = []
        self._challenge: Challenge | None = None
        self._turned: list[Sample] = []
        self._unusable = 0  # Frames in a row.
        self._left = False
        self.extend(now)

    @property
    def samples(self) -> list[Sample]:
        """Those that the decision rests on or, until there is one, all so far."""
        return self._judged or self._attempt.samples

    def extend(self, now: float) -> None:
        """Start the time limit again."""
        self._deadline = now + self._rules.face_seconds

    def add(self, seen: Sample | FaceError, now: float, *, in_view: bool) -> Decision | None:
        """Take one frame. `in_view` is false once the tracker says that the face has left."""
        if self._challenge:
            return self._follow_turns(self._challenge, seen, now)
        usable = self._collect(seen, in_view)
        attempt, late = self._attempt, now >= self._deadline
        if attempt.changed:
            return Decision(None, Denial.FACE_CHANGED)
        decision = self._decide_early() if usable and attempt.moving else None
        if not decision and (attempt.complete or (attempt.sufficient and (late or self._left))):
            decision = self._decide_on_last(MIN_FRAMES)
        if not decision:
            self._judged = []
            return Decision(None, attempt.refusal) if late else None
        if not self._rules.challenge:
            return decision
        # Everyone is asked to turn, so that being asked tells nothing of the comparison.
        self._challenge = Challenge(SystemRandom(), fmean(each.yaw for each in self.samples), now)
        self.prompt = self._challenge.prompt
        return None

    def _collect(self, seen: Sample | FaceError, in_view: bool) -> bool:
        """Add the frame to the attempt, set the prompt, and say whether the frame was usable."""
        if isinstance(seen, Sample) and not seen.repeated:
            if self._left:  # Looking away and back is no change of face.
                self._attempt = Attempt()
            self._unusable, self._left, self.prompt = 0, False, LOOK
        else:
            self._unusable, self._left = self._unusable + 1, not in_view
            refusal = seen.reason if isinstance(seen, FaceError) else Refusal.FROZEN
            if self._unusable >= _GUIDE_AFTER_FRAMES:
                self.prompt = LOOK if refusal is Refusal.NO_FACE else refusal
        self._attempt.add(seen)
        return not self._unusable

    def _decide_early(self) -> Decision | None:
        samples = self._attempt.samples
        if len(samples) >= _CLEAR_FRAMES and (last := self._decide_on_last(_CLEAR_FRAMES)).clear:
            return last
        latest = samples[-MIN_FRAMES:]
        if self._attempt.sufficient and not any(self._decide([each], ()).person for each in latest):
            return self._decide_on_last(MIN_FRAMES)
        return None

    def _decide_on_last(self, frames: int) -> Decision:
        self._judged = self._attempt.samples[-frames:]
        return self._decide(self._judged, ())

    def _follow_turns(
        self, challenge: Challenge, seen: Sample | FaceError, now: float
    ) -> Decision | None:
        if isinstance(seen, Sample):
            if seen.track != self.samples[0].track:
                return Decision(None, Denial.FACE_CHANGED)
            if not seen.repeated and challenge.add(seen.yaw, now):
                self._turned.append(seen)
        if challenge.passed:
            return self._decide(self.samples, self._turned)
        if challenge.failed(now):
            return Decision(None, Denial.CHALLENGE_FAILED)
        self.prompt = challenge.prompt
        return None
