"""Collects the frames on which one decision is made. It has no clock: the caller times it out."""

from collections import Counter
from collections.abc import Iterable

from facegate.errors import FaceError, Refusal
from facegate.matching.sample import Sample
from facegate.matching.tracker import Observation

CLEAR_FRAMES = 2  # Enough at a door, for a clear match that is clearly live.
MIN_FRAMES = 3
MAX_FRAMES = 5


class Attempt:
    """The samples of one face, from the frames captured after a claim. `add` each of those.

    `earlier` is what the tracker saw just before the claim. None of it is ever judged, since it may
    show someone who has left. It only helps to tell when the picture is `moving`.
    """

    def __init__(self, earlier: Iterable[Observation] = ()) -> None:
        self._earlier = Counter(
            each.track for each in earlier if not isinstance(each, FaceError) and not each.repeated
        )
        self._refusals: Counter[Refusal] = Counter()
        self.samples: list[Sample] = []
        self.changed = False  # Another face took the first one's place.

    def add(self, seen: Sample | FaceError) -> None:
        if self.complete or self.changed:
            return
        if isinstance(seen, FaceError):
            self._refusals[seen.reason] += 1
        elif seen.repeated:
            self._refusals[Refusal.FROZEN] += 1
        elif self.samples and seen.track != self.samples[0].track:
            self.changed = True
        else:
            self.samples.append(seen)

    @property
    def complete(self) -> bool:
        """Whether to decide now."""
        return len(self.samples) >= MAX_FRAMES

    @property
    def sufficient(self) -> bool:
        """Whether there is enough to decide on when time is up."""
        return len(self.samples) >= MIN_FRAMES and not self.changed

    @property
    def moving(self) -> bool:
        """Whether this face has been in as many different frames as a complete attempt has."""
        earlier = self._earlier[self.samples[0].track] if self.samples else 0
        return earlier + len(self.samples) >= MAX_FRAMES

    @property
    def refusal(self) -> Refusal:
        """The most useful thing to tell the person."""
        return most_useful(self._refusals, Refusal.TOO_FEW if self.samples else Refusal.NO_FACE)


def most_useful(refusals: Counter[Refusal], otherwise: Refusal) -> Refusal:
    """The commonest refusal that says more than that nobody was there."""
    telling = (reason for reason, _ in refusals.most_common() if reason is not Refusal.NO_FACE)
    return next(telling, otherwise)
