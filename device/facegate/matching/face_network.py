"""One of a bundle's face networks, loaded with its head."""

import threading
from collections.abc import Sequence

import numpy as np

from facegate.arrays import Floats, Image
from facegate.errors import FaceError, Refusal
from facegate.matching.bundle import NetworkEntry
from facegate.matching.bundle_parts import BundleParts
from facegate.matching.calibration import Calibration
from facegate.matching.head import Head
from facegate.matching.sample import Feature, Sample


class FaceNetwork(Head):
    """A face network and its head. It scores on the scale of the `main` network's calibration, at
    the same false-accept rate, so that one threshold serves every network of a bundle."""

    def __init__(self, entry: NetworkEntry, parts: BundleParts, main: Calibration) -> None:
        self.parts = parts.within(entry.folder) if entry.folder else parts
        super().__init__(entry.design, self.parts)
        self.entry, self.embedder = entry, entry.embedder
        self._scales = np.array(entry.calibration.scale_to(main)) if entry.folder else None
        self._running = threading.Lock()

    def feature(self, crop: Image) -> Feature:
        """The feature of the representation's crop, which is embedded when first needed."""
        return Feature(lambda: self.representation.embed(crop), self._encode, self._running)

    def feature_of(self, vector: Floats) -> Feature:
        """The feature of a vector that this network made earlier."""
        return Feature(lambda: vector, self._encode, self._running)

    def scores(self, samples: Sequence[Sample], models: Floats) -> Floats:
        """The score of each sample against each of some stacked models: (samples, models)."""
        if not samples:
            raise FaceError(Refusal.TOO_FEW)
        outputs = [sample.features[self.embedder].outputs for sample in samples]
        return self.score(np.array(outputs), models)

    def score(self, outputs: Floats, models: Floats) -> Floats:
        """The rule's score, on the main network's scale."""
        scores = self.rule.score(outputs, models)
        return scores if self._scales is None else np.interp(scores, *self._scales)

    def alike(self, first: Floats, second: Floats) -> bool:
        """Whether two sets of outputs could be of one person."""
        scores = self.rule.similarity(first, second)
        return bool(scores.sum() / scores.size >= self.entry.calibration.same_person_threshold)

    def _encode(self, vector: Floats) -> Floats:
        outputs: Floats = self.outputs([vector])[0]
        return outputs
