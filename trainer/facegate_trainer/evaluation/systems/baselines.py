"""The baselines of the two papers. They run in float, and only in an evaluation."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from facegate.arrays import Floats, unit_length
from facegate.matching.bundle import Step
from facegate.matching.representations.pixels import Pixels
from facegate.matching.rules.cohort import Cohort
from facegate_trainer.learning.cohorts import MAX_IMPOSTORS
from facegate_trainer.learning.head import inputs_of
from facegate_trainer.learning.people import People
from facegate_trainer.learning.projection import fit_projection
from facegate_trainer.recipe import ProjectionSettings

_SPREAD = 32  # The squared distance between two typical people, over the variance of a Gaussian.


class Euclidean:
    """s_E: the distance to the client's mean. `outputs` is (faces, 1, k) throughout."""

    def __init__(self, training: People) -> None:
        """The training people, already projected, for the scores that need them."""

    def enrol(self, outputs: Floats) -> Floats:
        mean: Floats = outputs.mean(axis=(0, 1))
        return mean

    def score(self, outputs: Floats, models: Floats) -> Floats:
        scores: Floats = -cdist(outputs[:, 0], models)
        return scores


class Correlation(Euclidean):
    """s_N: the normalised correlation with the client's mean."""

    def score(self, outputs: Floats, models: Floats) -> Floats:
        scores: Floats = unit_length(outputs[:, 0]) @ unit_length(models).T
        return scores


class Gradient(Euclidean):
    """s_O: the distance from the client's mean along the gradient of the client's posterior.

    With equal isotropic Gaussians about the means, that gradient lies along the sum over the other
    people j of p(x|j) (μj - μi). The others are the training people.
    """

    def __init__(self, training: People) -> None:
        self._means = training.means
        self._cohort = _cohort(People(self._means, np.arange(training.count)))
        # The within-class variance of the training photos is what LDA has just made as small as it
        # can, and says little of new ones. So the width follows the distances between people.
        gaps = cdist(self._means, self._means, "sqeuclidean")
        self.variance = float(np.median(gaps[gaps > 0])) / _SPREAD

    def enrol(self, outputs: Floats) -> Floats:
        """Which training person this is, or -1; then the mean."""
        own = np.flatnonzero(~self._cohort.impostors(outputs))
        return np.append(np.float32(own[0] if len(own) else -1), super().enrol(outputs))

    def score(self, outputs: Floats, models: Floats) -> Floats:
        probes, (own, means) = outputs[:, 0], np.split(models, [1], axis=1)
        logs = -cdist(probes, self._means, "sqeuclidean") / (2 * self.variance)
        # The client's own term is zero. It matters only when it is the largest, and then it would
        # swamp the rest in floating point.
        likeliest = logs.argmax(axis=1)
        usual = _along(probes, means, softmax(logs, axis=1) @ self._means)
        logs[np.arange(len(logs)), likeliest] = -np.inf
        without = _along(probes, means, softmax(logs, axis=1) @ self._means)
        return -np.where(likeliest[:, None] == own.T, without, usual)


def _along(probes: Floats, means: Floats, towards: Floats) -> Floats:
    """(probes, means): the length of probe - mean in the direction from that mean to `towards`."""
    products = (
        np.einsum("pk,pk->p", probes, towards)[:, None]
        - (probes + towards) @ means.T
        + np.einsum("mk,mk->m", means, means, dtype=np.float64)
    )
    lengths: Floats = np.abs(products) / np.maximum(cdist(towards, means), 1e-9)
    return lengths


class Svm(Euclidean):
    """A linear support vector machine for each client, against the training people."""

    def __init__(self, training: People) -> None:
        self._cohort = _cohort(training.sample(MAX_IMPOSTORS))
        self._scale = float(training.vectors.var(axis=0).sum())
        self._gram = self._cohort.outputs @ self._cohort.outputs.T

    def enrol(self, outputs: Floats) -> Floats:
        """The weights, then the bias."""
        from sklearn.svm import SVC

        own, impostors = outputs[:, 0], self._cohort.impostors(outputs)
        world = self._cohort.outputs[impostors]
        across = own @ world.T
        gram = np.block(
            [[own @ own.T, across], [across.T, self._gram[np.ix_(impostors, impostors)]]]
        )
        machine = SVC(kernel="precomputed", C=100, class_weight="balanced")
        machine.fit(gram / self._scale, np.arange(len(gram)) < len(own))
        weights = machine.dual_coef_[0] @ np.concatenate([own, world])[machine.support_]
        return np.append(weights / self._scale, machine.intercept_)

    def score(self, outputs: Floats, models: Floats) -> Floats:
        scores: Floats = outputs[:, 0] @ models[:, :-1].T + models[:, -1]
        return scores


def _cohort(people: People) -> Cohort:
    return Cohort(people.vectors, people.labels, people.vectors.mean(axis=0))


@dataclass(frozen=True)
class Baseline:
    rule: Callable[[People], Euclidean]
    projected: bool = True


FRONT_END = "lda-2001"  # Every baseline starts from this recipe's crop, which is 61 by 57.
BASELINES = {
    "lda-euclidean": Baseline(Euclidean),
    "lda-correlation": Baseline(Correlation),
    "lda-gradient": Baseline(Gradient),
    "lda-svm": Baseline(Svm),
    "org-svm": Baseline(Svm, projected=False),
}


class BaselineHead:
    """A baseline's matcher: the crop, LDA if it has that, and its score."""

    def __init__(
        self, baseline: Baseline, step: Step, settings: ProjectionSettings, people: People
    ) -> None:
        self._pixels = Pixels(**step.options)
        crops = inputs_of(people, step)
        self._project = fit_projection(crops, settings) if baseline.projected else np.asarray
        self.rule = baseline.rule(People(self._project(crops.vectors), crops.labels))

    def outputs(self, vectors: Iterable[Floats]) -> Floats:
        return self._project(
            np.stack([self._pixels.views(each, enrolling=False) for each in vectors])
        )

    def model(self, vectors: Iterable[Floats]) -> Floats:
        return self.rule.enrol(self.outputs(vectors))
