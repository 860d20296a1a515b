"""The trained half of the pipeline: projection, codeword classifiers and decision rule."""

from collections.abc import Iterable

import numpy as np

from facegate.arrays import Floats, unit_length
from facegate.matching.bundle import Design
from facegate.matching.bundle_parts import BundleParts
from facegate.matching.representations import load_representation
from facegate.matching.rules import load_rule


class Encoder:
    """The PCA/LDA projection (ECOC paper, eq. 4), then the bank's outputs (eq. 6) if it has one."""

    def __init__(self, parts: BundleParts, *, unit: bool) -> None:
        self._projection = parts.network("projection")
        self._bank = parts.network("bank") if "bank" in parts else None
        self._unit = unit

    def project(self, views: Floats) -> Floats:
        projected = np.concatenate([self._projection(view)[0] for view in views])
        return unit_length(projected) if self._unit else projected

    def __call__(self, views: Floats) -> Floats:
        """(n, inputs) to (n, k)."""
        outputs = self.project(views)
        if self._bank is not None:
            outputs = np.concatenate([self._bank(projected)[0] for projected in outputs])
        return outputs


class Head:
    """A bundle's representation, encoder and rule, loaded."""

    def __init__(self, design: Design, parts: BundleParts) -> None:
        self.representation = load_representation(design.representation, parts)
        self.rule = load_rule(design.rule, parts)
        self._encoder = Encoder(parts, unit=design.unit_length)

    def outputs(self, vectors: Iterable[Floats], *, enrolling: bool = False) -> Floats:
        """(faces, views, k) for the vectors of some faces: what the rule works on."""
        floats = (vector.astype(np.float32) for vector in vectors)
        views = (self.representation.views(vector, enrolling=enrolling) for vector in floats)
        return self.rule.prepare(np.array([self._encoder(each) for each in views]))

    def model(self, vectors: Iterable[Floats]) -> Floats:
        """The rule's model of the person whose faces these are."""
        return self.rule.enrol(self.outputs(vectors, enrolling=True))
