"""One attempt at the camera: which frames to decide on, and what to tell the person meanwhile."""

from collections.abc import Iterable
from random import SystemRandom
from statistics import fmean

from facegate.access.challenge import Challenge
from facegate.access.reasons import Denial
from facegate.access.rules import Rules
from facegate.errors import FaceError, Refusal
from facegate.matching.attempt import Attempt
from facegate.matching.sample import Sample

GONE_AFTER = 10  # Unusable frames in a row after which a face has left.
_GUIDE_AFTER = 3  # So that one bad frame does not make the light flicker.


class CaptureAttempt:
    """Feed it observations until it is `over`. Then either there is a `reason` to deny, or the
    `samples`, and any `turned` ones of the challenge, are to be matched."""

    def __init__(self, rules: Rules, earlier: Iterable[Sample], now: float) -> None:
        self._rules = rules
        self._attempt = Attempt(earlier)
        self._challenge: Challenge | None = None
        self._misses = 0
        self.extend(now)
        self.turned: list[Sample] = []
        self.prompt = "look"
        self.reason: str | None = None
        self.over = False

    @property
    def samples(self) -> list[Sample]:
        return self._attempt.samples

    def extend(self, now: float) -> None:
        self._deadline = now + self._rules.face_seconds

    def see(self, seen: Sample | FaceError, now: float) -> None:
        if self._challenge:
            self._follow_turns(self._challenge, seen, now)
        else:
            self._collect(seen, now)

    def _collect(self, seen: Sample | FaceError, now: float) -> None:
        if isinstance(seen, Sample) and not seen.repeated:
            if self._misses >= GONE_AFTER:  # They looked away and back: that is no change of face.
                self._attempt = Attempt()
            self._misses, self.prompt = 0, "look"
        else:
            self._misses += 1
            refusal = seen.reason if isinstance(seen, FaceError) else Refusal.FROZEN
            if self._misses >= _GUIDE_AFTER:
                self.prompt = "look" if refusal is Refusal.NO_FACE else refusal
        attempt, late = self._attempt, now >= self._deadline
        attempt.add(seen)
        if attempt.changed:
            self._end(Denial.FACE_CHANGED)
        elif attempt.complete or (attempt.sufficient and (late or self._misses >= GONE_AFTER)):
            if self._rules.challenge:
                yaw = fmean(sample.yaw for sample in self.samples)
                self._challenge = Challenge(SystemRandom(), yaw, now)
                self.prompt = self._challenge.prompt
            else:
                self._end(None)
        elif late:
            self._end(attempt.refusal)

    def _follow_turns(self, challenge: Challenge, seen: Sample | FaceError, now: float) -> None:
        if isinstance(seen, Sample):
            if seen.track != self.samples[0].track:
                self._end(Denial.FACE_CHANGED)
                return
            if not seen.repeated and challenge.see(seen.yaw, now):
                self.turned.append(seen)
        if challenge.passed:
            self._end(None)
        elif challenge.failed(now):
            self._end(Denial.CHALLENGE_FAILED)
        else:
            self.prompt = challenge.prompt

    def _end(self, reason: str | None) -> None:
        self.over, self.reason = True, reason
