"""What is known of one usable frame."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property

import msgspec
import numpy as np

from facegate.arrays import Floats, Image
from facegate.errors import BundleError
from facegate.vision.doorway import Doorway
from facegate.vision.face import Box
from facegate.vision.liveness import LIVE
from facegate.vision.quality import Quality


@dataclass(frozen=True, eq=False)
class Feature:
    """One face as one network sees it. The network runs when this is first read, on any thread."""

    embed: Callable[[], Floats]
    encode: Callable[[Floats], Floats]
    running: AbstractContextManager[object]  # The network's lock.

    @cached_property
    def vector(self) -> Floats:
        """(d,): the face before the projection."""
        with self.running:
            return self.embed()

    @cached_property
    def outputs(self) -> Floats:
        """(views, k): the face as the rule compares it."""
        vector = self.vector
        with self.running:
            return self.encode(vector)


@dataclass(frozen=True, eq=False)
class Sample:
    """One face from one photo or frame, with what was measured of it."""

    features: Mapping[str, Feature] = field(repr=False)  # By embedder, in the bundle's order.
    live_probability: float | None  # None if the bundle has no spoof check.
    measure: Callable[[], Quality] = field(repr=False)
    box: Box
    yaw: float  # Degrees. Positive when the nose points to the frame's right.
    pitch: float  # Degrees. Positive when the nose points up.
    track: int = 0  # From a Tracker: the same number for as long as it is the same face.
    repeated: bool = False  # From a Tracker: the picture is frozen, or in a loop.
    provisional: bool = False  # From a Tracker: it began an attempt, and has not been embedded.
    doorway: Doorway = Doorway.UNKNOWN  # From a Tracker: what is beside the face.
    # From a Tracker that does not know the doorway. Call it once this face has proved live.
    vouch: Callable[[], None] | None = field(default=None, repr=False)
    aligned: Image | None = field(default=None, repr=False)  # As in `QualityAssessment`.
    seconds: dict[str, float] = field(default_factory=dict, repr=False)  # Taken by each stage.

    @property
    def vector(self) -> Floats:
        """The main network's."""
        return next(iter(self.features.values())).vector

    @property
    def outputs(self) -> Floats:
        """The main network's."""
        return next(iter(self.features.values())).outputs

    @cached_property
    def quality(self) -> Quality:
        return self.measure()

    @property
    def live(self) -> bool:
        """Whether this frame looks live. To pass, it must also show the doorway."""
        suspect = self.repeated or self.doorway is Doorway.GONE
        return not suspect and self.live_probability is not None and self.live_probability > LIVE

    def to_bytes(self) -> bytes:
        """For another process, which calls `Verifier.restore_sample`. It is biometric data, though
        it holds no image."""
        vectors = {
            name: each.vector.astype("<f4").tobytes() for name, each in self.features.items()
        }
        main, pose = vectors.pop(next(iter(vectors))), (self.box, self.yaw, self.pitch)
        packed = PackedSample(main, self.live_probability, self.quality, *pose, vectors)
        return msgspec.msgpack.encode(packed)


class PackedSample(msgspec.Struct, frozen=True):
    """The part of a sample that does not depend on the trained head."""

    data: bytes  # The main network's vector.
    live_probability: float | None
    quality: Quality
    box: Box
    yaw: float
    pitch: float
    others: dict[str, bytes] = {}  # The other networks', by embedder.

    @staticmethod
    def parse(data: bytes) -> "PackedSample":
        try:
            return msgspec.msgpack.decode(data, type=PackedSample)
        except msgspec.DecodeError as error:
            raise BundleError(f"not a face sample ({error})", "capture it again") from None

    @property
    def vector(self) -> Floats:
        return np.frombuffer(self.data, "<f4")
