"""One attempt at the camera, from `StartCapture` to its decision.

    collect samples -> compare -> [head turns -> compare again] -> Decision

A decision rests on the latest frames captured after the claim, and each must match alone. Two clear
frames are accepted at once, and so are three that all pass. Three that all fail are denied at once.
Otherwise the last three of five decide. If they match but the spoof check is in doubt, head turns
settle it.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from facegate.access.messages import StartCapture
from facegate.access.prompts import LOOK, TURN_SECONDS, Turn
from facegate.access.reasons import Denial
from facegate.access.rules import Rules
from facegate.daemon.recognition.decision import Decision
from facegate.errors import FaceError, Refusal
from facegate.matching.attempt import CLEAR_FRAMES, MIN_FRAMES, Attempt
from facegate.matching.challenge import TURNS, Challenge, Side
from facegate.matching.sample import Sample
from facegate.matching.tracker import Observation

_GUIDE_AFTER_FRAMES = 3  # So that one bad frame does not make the light flicker.
_PROMPTS = {Side.LEFT: Turn.LEFT, Side.RIGHT: Turn.RIGHT, Side.CENTRE: Turn.BACK}

Decide = Callable[[Sequence[Sample], Sequence[Sample]], Decision]
"""Compares some samples, and any turned ones of a challenge, with whoever was claimed."""

_FORGET_SECONDS = 3600.0
_MAX_TURNS = 20


@dataclass
class _Tally:
    doubts: int = 0
    guesses: int = 0  # Challenges in which the head turned.
    last: float = 0.0


class DoubtHistory:
    """Each person's unsettled doubts, so that trying again gains an attacker nothing.

    Doubt does not count towards a lockout, which would punish live people. Instead, after `allowed`
    attempts in doubt a person must turn however live they look, and each guess adds turns. The
    counts are kept in memory, and end when the person is accepted or after a quiet hour.
    """

    def __init__(self, allowed: int) -> None:
        self._allowed = allowed
        self._tallies: dict[str | None, _Tally] = {}

    def must_turn(self, person: str | None, now: float) -> bool:
        """Whether turns are compulsory, so that a picture cannot be tried at every angle."""
        return self._tally(person, now).doubts >= self._allowed

    def turns(self, person: str | None, now: float) -> int:
        """The turns to ask for: 4, 6, 7 and up. A recording's chances stay within 1/16 + 1/32."""
        guesses = self._tally(person, now).guesses
        return min(TURNS + 1 + guesses, _MAX_TURNS) if guesses else TURNS

    def add(self, person: str | None, now: float, *, doubts: int = 0, guesses: int = 0) -> None:
        if person is not None:
            old = self._tally(person, now)
            self._tallies[person] = _Tally(old.doubts + doubts, old.guesses + guesses, now)

    def clear(self, person: str) -> None:
        self._tallies.pop(person, None)

    def _tally(self, person: str | None, now: float) -> _Tally:
        tally = self._tallies.get(person)
        return tally if tally and now < tally.last + _FORGET_SECONDS else _Tally()


class CaptureAttempt:
    """Collects the samples of one attempt.

    `add` the frames captured after the claim until one gives a decision.
    """

    def __init__(
        self,
        order: StartCapture,
        rules: Rules,
        decide: Decide,
        history: DoubtHistory,
        earlier: Iterable[Observation],
        now: float,
    ) -> None:
        self.order = order
        self.prompt = LOOK
        self._rules = rules
        self._decide = decide
        self._history = history
        self._attempt = Attempt(earlier)
        self._judged: list[Sample] = []
        self._challenge: Challenge | None = None
        self._person = order.person  # Whose head turns these are, if that is known.
        self._unusable = 0  # Frames in a row.
        self._left = False
        self.extend(now)

    @property
    def samples(self) -> list[Sample]:
        """Those that the decision rests on or, until there is one, all so far."""
        return self._judged or self._attempt.samples

    @property
    def needs_mesh(self) -> bool:
        """Whether the pose must be exact: for head turns, or to say why frames were not clear."""
        return self._rules.challenge or len(self._attempt.samples) >= CLEAR_FRAMES

    def extend(self, now: float) -> None:
        """Start the time limit again."""
        self._deadline = now + (self.order.seconds or self._rules.face_seconds)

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
        return self._ask_for_turns(decision, now)

    def _ask_for_turns(self, decision: Decision, now: float) -> Decision | None:
        """Start a challenge, or return the decision if it needs none."""
        history, person = self._history, decision.person
        unsettled = person and (decision.doubted or history.must_turn(person, now))
        history.add(decision.doubted, now, doubts=1)
        # The rule asks everyone, so that being asked tells nothing of the comparison.
        if not (unsettled or self._rules.challenge):
            return decision
        self._person = self._person or person
        turns = history.turns(self._person, now)
        self._challenge = Challenge(self.samples, now, TURN_SECONDS, turns)
        self.prompt = _PROMPTS[self._challenge.prompt]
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
        if len(samples) >= CLEAR_FRAMES and (last := self._decide_on_last(CLEAR_FRAMES)).clear:
            return last
        if not self._attempt.sufficient:
            return None
        # Any three in a row of five include the middle one, so these extra chances add little.
        last = self._decide_on_last(MIN_FRAMES)
        accepted = last.person and not last.doubted and not self._falling()
        return last if accepted or all(map(self._fails, self._judged)) else None

    def _falling(self) -> bool:
        """Whether the judged frames begin with a clear match and end without one.

        The first may then be of a member who was leaving, and must not count as a look-alike's.
        """
        first, last = (self._decide([self._judged[at]], ()) for at in (0, -1))
        return first.clear and not last.clear

    def _fails(self, sample: Sample) -> bool:
        decision = self._decide([sample], ())
        return not (decision.person or decision.doubted)

    def _decide_on_last(self, frames: int) -> Decision:
        self._judged = self._attempt.samples[-frames:]
        return self._decide(self._judged, ())

    def _follow_turns(
        self, challenge: Challenge, seen: Sample | FaceError, now: float
    ) -> Decision | None:
        if isinstance(seen, Sample):
            if seen.track != self.samples[0].track:
                return Decision(None, Denial.FACE_CHANGED)
            answered = challenge.answered
            challenge.add(seen, now)
            if challenge.answered and not answered:  # Now, so that walking away hides nothing.
                self._history.add(self._person, now, guesses=1)
        if challenge.passed:
            return self._decide(self.samples, challenge.turned)
        if challenge.failed(now):
            # Someone who never moved may have missed the prompt, and has made no guess.
            excused = not (challenge.answered or self._rules.challenge)
            return Decision(
                None, Denial.CHALLENGE_FAILED, doubted=self._person if excused else None
            )
        self.prompt = _PROMPTS[challenge.prompt]
        return None
