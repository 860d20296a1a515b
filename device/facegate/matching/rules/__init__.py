"""Decision rules: how a person is modelled at enrolment, and how a probe is scored."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from facegate.arrays import Floats
from facegate.errors import BundleError
from facegate.matching.bundle import Step
from facegate.matching.bundle_parts import BundleParts
from facegate.matching.rules.client_mlp import ClientMlp
from facegate.matching.rules.codeword import Codeword
from facegate.matching.rules.kernel import Kernel
from facegate.matching.rules.log_kernel import LogKernel
from facegate.matching.rules.mean_l1 import MeanL1


class Rule(Protocol):
    """A decision rule. `outputs` is always (faces, views, k), and has been through `prepare`."""

    def prepare(self, encoded: Floats) -> Floats:
        """The work on each face's encoded views that is the same whoever it is compared with."""

    def enrol(self, outputs: Floats) -> Floats:
        """One person's model, as a flat vector. Templates keep it, in float16."""

    def score(self, outputs: Floats, models: Floats) -> Floats:
        """(faces, people), higher for a better match. `models` comes from `stack`."""

    def similarity(self, outputs: Floats, others: Floats) -> Floats:
        """(faces, other faces), higher where two are more alike. Quick: it runs on every frame.

        Its scale is the rule's own, and `Calibration.same_person_threshold` is measured on it.
        """


def stack(models: Sequence[Floats]) -> Floats:
    """Models as the rows of one matrix. Where their lengths differ, NaN fills the shorter."""
    if len(lengths := set(map(len, models))) == 1:
        return np.array(models, np.float32)
    rows = np.full((len(models), max(lengths, default=0)), np.nan, np.float32)
    for row, model in zip(rows, models, strict=True):
        row[: len(model)] = model
    return rows


_KINDS: dict[str, Callable[..., Rule]] = {
    "log-kernel": LogKernel,
    "mean-l1": MeanL1,
    "kernel": Kernel,
    "codeword": Codeword,
    "client-mlp": ClientMlp,
}


def load_rule(step: Step, parts: BundleParts) -> Rule:
    if step.kind not in _KINDS:
        raise BundleError(f"the bundle needs the {step.kind} rule", "upgrade facegate")
    return _KINDS[step.kind](parts, **step.options)
