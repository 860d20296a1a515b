"""What every system gives an evaluation."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from facegate.arrays import Floats
from facegate.matching.bundle import Bundle, Step
from facegate_trainer.dataset.photos import Photo
from facegate_trainer.learning.people import People
from facegate_trainer.tflite.pack import Packed

INT8, FLOAT, AS_GIVEN = "int8", "float", "as given"


class Scorer(Protocol):
    """The part of a decision rule that an evaluation uses."""

    def score(self, outputs: Floats, models: Floats) -> Floats:
        """(probes, models). Higher is more alike."""


class Matcher(Protocol):
    """Enrols and scores feature vectors, as `facegate.matching.head.Head` does."""

    @property
    def rule(self) -> Scorer: ...

    def outputs(self, vectors: Iterable[Floats]) -> Floats: ...

    def model(self, vectors: Iterable[Floats]) -> Floats: ...


class TrainingFaces(NamedTuple):
    """The faces that the protocol lets a system learn from. Each is read on demand."""

    training: Callable[[], People]
    impostors: Callable[[], People | None]
    untested: Callable[[], People]  # Of the people who take part in no claim.


@dataclass(frozen=True)
class System:
    """One way to compare faces: how features are made, and how its matcher is trained."""

    name: str
    step: Step
    networks: dict[str, Packed]  # The representation's, for each precision. The first is the main.
    fit: Callable[[TrainingFaces], dict[str, Matcher]]  # For each precision.
    bundle: Bundle | None = None  # Which finds faces with its own networks.
    threshold: tuple[str, float] | None = None  # Where a fixed one comes from, and its value.
    steps: tuple[float, ...] = ()  # Of the stepped search, if that sets its threshold.
    caution: str | None = None
    network: str = ""  # As the report names it.
    # Set if the embeddings were computed elsewhere: a photo's, or None if it has none.
    embeddings: Callable[[Photo], Floats | None] | None = None
