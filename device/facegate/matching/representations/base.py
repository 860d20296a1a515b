"""What every representation offers."""

from typing import Protocol

from facegate.arrays import Floats, Image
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
