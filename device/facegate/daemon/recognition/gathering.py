"""The camera's side of an invited enrolment, from `GatherFace` to its one answer."""

from facegate.access import messages as ev
from facegate.access.prompts import LOOK
from facegate.errors import FaceError, Refusal
from facegate.matching.enrolment import Gathering
from facegate.matching.sample import Sample
from facegate.matching.verifier import Verifier

_STEADY_FRAMES = 3  # So that one bad frame does not make the light flicker.


class InvitedGathering:
    """Gathers samples for an enrolment at the door.

    `add` the frames captured after the order, and report what each returns.
    """

    def __init__(
        self, order: ev.GatherFace, verifier: Verifier, liveness: bool, now: float
    ) -> None:
        self.order = order
        self._bundle = verifier.bundle.id
        self._gathering = Gathering(verifier, liveness)
        self._deadline = now + order.seconds
        self._prompt = LOOK
        self._unusable = 0  # Frames in a row.

    def add(self, seen: Sample | FaceError, now: float) -> ev.Guidance | ev.GatheredFace | None:
        gathering, number = self._gathering, self.order.attempt
        gathering.add(seen)
        if gathering.complete or now >= self._deadline:
            try:
                samples = tuple(sample.to_bytes() for sample in gathering.samples())
            except FaceError as error:
                return ev.GatheredFace(number, reason=error.reason)
            return ev.GatheredFace(number, samples, self._bundle)
        self._unusable = self._unusable + 1 if isinstance(gathering.prompt, Refusal) else 0
        prompt = LOOK if gathering.prompt is Refusal.NO_FACE else gathering.prompt
        if prompt == self._prompt or 0 < self._unusable < _STEADY_FRAMES:
            return None
        self._prompt = prompt
        return ev.Guidance(number, prompt)
