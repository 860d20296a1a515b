"""A pretrained network's output for the aligned face."""

from collections.abc import Sequence

import cv2
import numpy as np

from facegate.arrays import Floats, Image, unit_length
from facegate.matching.bundle_parts import BundleParts
from facegate.vision import align
from facegate.vision.face import Face


class Embedding:
    """Aligns a face and runs the bundle's `embedder` network on it.

    The mean of the mesh points in each of `points` is aligned to its place in `targets`.

    `weights` is the hash of the network as published. It is not needed to run: it ties stored
    vectors to the network that made them. With `mirror`, the outputs for the face and for its
    mirror image are averaged.
    """

    def __init__(
        self,
        parts: BundleParts,
        *,
        points: Sequence[Sequence[int]],
        targets: Sequence[Sequence[float]],
        unit: bool,
        weights: str,
        mirror: bool,
    ) -> None:
        self._parts, self._network = parts, parts.network("embedder")
        self._alignment = Alignment(
            points, targets, (self._network.shape[2], self._network.shape[1])
        )
        self.framing = repr((points, targets, self._network.shape))
        self._unit, self._mirror = unit, mirror

    def speed_up(self) -> None:
        """Run in float from now on, if that is faster than int8 on this machine."""
        self._network = self._parts.fastest("embedder", self._network)

    def crop(self, frame: Image, face: Face) -> Image:
        return self._alignment.crop(frame, face)

    def embed(self, crop: Image) -> Floats:
        crops = (crop, cv2.flip(crop, 1)) if self._mirror else (crop,)
        batches = [crops] if self._network.shape[0] > 1 else [(each,) for each in crops]
        outputs = [row.ravel() for batch in batches for row in self._network(*batch)[0]]
        mean: Floats = (outputs[0] + outputs[1]) / 2 if self._mirror else outputs[0]
        return unit_length(mean) if self._unit else mean

    def views(self, vector: Floats, *, enrolling: bool) -> Floats:
        return vector[None]


class Alignment:
    """Crops a face so that its landmarks fall where a network was trained to find them."""

    def __init__(
        self,
        points: Sequence[Sequence[int]],
        targets: Sequence[Sequence[float]],
        size: tuple[int, int],
    ) -> None:
        self._points = np.concatenate(points)
        groups = np.repeat(np.arange(len(points)), [len(group) for group in points])
        members = groups == np.arange(len(points))[:, None]
        self._means = members / members.sum(axis=1, keepdims=True)
        self._targets = np.array(targets)
        self._size = size

    def crop(self, frame: Image, face: Face) -> Image:
        landmarks = self._means @ face.points.take(self._points, axis=0)
        return align.crop(frame, align.similarity(landmarks, self._targets), self._size)
