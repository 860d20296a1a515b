"""The forms that a face can take before the projection."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from facegate.arrays import Floats, Image
from facegate.errors import BundleError
from facegate.matching.bundle import Step
from facegate.matching.bundle_parts import BundleParts
from facegate.matching.representations.embedding import Embedding
from facegate.matching.representations.pixels import Pixels
from facegate.vision.face import Face


class Representation(Protocol):
    """A way to turn a face into a vector."""

    framing: str  # Representations with the same framing make the same crop.

    def crop(self, frame: Image, face: Face) -> Image:
        """The little of a frame that `embed` needs."""

    def embed(self, crop: Image) -> Floats:
        """The face as one vector (d,). Templates keep these, in float16."""

    def views(self, vector: Floats, *, enrolling: bool) -> Floats:
        """What the projection is given for that vector, (views, inputs): its virtual samples."""


_KINDS: dict[str, Callable[..., Representation]] = {
    "embedding": partial(Embedding, mirror=True),
    # A kind of its own, and not an option, so that a release that lacks it asks for an upgrade.
    "unmirrored-embedding": partial(Embedding, mirror=False),
    "pixels": lambda _, **options: Pixels(**options),
}


def load_representation(step: Step, parts: BundleParts) -> Representation:
    if step.kind not in _KINDS:
        raise BundleError(f"the bundle needs the {step.kind} representation", "upgrade facegate")
    return _KINDS[step.kind](parts, **step.options)
