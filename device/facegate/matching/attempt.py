"""Collects the frames on which one decision is made. It has no clock: the caller times it out."""

from collections import Counter
from collections.abc import Iterable

from facegate.errors import FaceError, Refusal
from facegate.matching.sample import Sample

FEWEST = 3
MOST = 5
# At least two frames come after the claim, so the face is there when the card is.
MOST_EARLIER = 3


class Attempt:
    """`earlier` is what the camera saw in the moment before the claim, oldest first.

    Its last few samples count if they are of the face that is then seen, which spares a person who
    is already looking at the camera most of the wait.
    """

    def __init__(self, earlier: Iterable[Sample | FaceError] = ()) -> None:
        self._earlier = [each for each in earlier if isinstance(each, Sample) and not each.repeated]
        self._refusals: Counter[Refusal] = Counter()
        self.samples: list[Sample] = []
        self.changed = False  # Another face took the first one's place.

    def add(self, seen: Sample | FaceError) -> None:
        if self.complete or self.changed:
            return
        if isinstance(seen, FaceError):
            self._refusals[seen.reason] += 1
        elif self.samples and seen.track != self.samples[0].track:
            self.changed = True
        elif seen.repeated:
            self._refusals[Refusal.FROZEN] += 1
        elif self.samples:
            self.samples.append(seen)
        else:
            same = [each for each in self._earlier if each.track == seen.track]
            self.samples = [*same[-MOST_EARLIER:], seen]

    @property
    def complete(self) -> bool:
        """Whether to decide now."""
        return len(self.samples) >= MOST

    @property
    def sufficient(self) -> bool:
        """Whether there is enough to decide on when time is up."""
        return len(self.samples) >= FEWEST and not self.changed

    @property
    def refusal(self) -> Refusal:
        """The most useful thing to tell the person."""
        return most_useful(self._refusals, Refusal.TOO_FEW if self.samples else Refusal.NO_FACE)


def most_useful(refusals: Counter[Refusal], otherwise: Refusal) -> Refusal:
    """The commonest refusal that says more than that nobody was there."""
    telling = (reason for reason, _ in refusals.most_common() if reason is not Refusal.NO_FACE)
    return next(telling, otherwise)
