"""PCA, then LDA (ECOC paper, eq. 1 to 5; symmetric-transformation paper, eq. 1 to 6)."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from facegate.arrays import Floats
from facegate_trainer.errors import TrainingError
from facegate_trainer.learning.people import People
from facegate_trainer.recipe import ProjectionSettings
from facegate_trainer.tflite.graph import Graph


@dataclass(frozen=True)
class Projection:
    """PCA and LDA as one linear map."""

    mean: Floats  # (d,)
    matrix: Floats  # (d, k): W_opt of eq. 4.

    def __call__(self, vectors: Floats) -> Floats:
        projected: Floats = (vectors - self.mean) @ self.matrix
        return projected.astype(np.float32)

    def to_tflite(self) -> bytes:
        graph = Graph()
        x = graph.input(1, len(self.mean))
        return graph.finish(graph.dense(x, self.matrix.T, -self.mean @ self.matrix))


def fit_projection(people: People, settings: ProjectionSettings) -> Projection:
    """PCA keeps at most M - c directions, so that the within-class scatter can be inverted."""
    freedom = len(people.vectors) - people.count
    if people.count < 2 or freedom < 1:
        raise TrainingError("LDA needs two or more people, some of them with several photos")
    mean = people.vectors.mean(axis=0, dtype=np.float64)
    centred = people.vectors - mean
    pca = principal_axes(centred, min(settings.pca, freedom), settings.variance)
    reduced = People(centred @ pca, people.labels)
    within = reduced.within_covariance()
    sphere = np.eye(len(within)) * np.trace(within) / len(within)
    within = (1 - settings.shrinkage) * within + settings.shrinkage * sphere
    between = reduced.means.T @ reduced.means / people.count  # Eq. 1.
    _, fisherfaces = scipy.linalg.eigh(between, within)  # Eq. 3, least discriminant first.
    lda = fisherfaces[:, ::-1][:, : min(settings.lda, people.count - 1)]
    return Projection(mean, _upright(pca @ lda))


def principal_axes(centred: Floats, most: int, share: float = 1.0) -> Floats:
    """(d, k): the fewest directions that hold `share` of the variance, and none with none."""
    # Whichever of the two Gram matrices is smaller has the same non-zero eigenvalues.
    tall = len(centred) >= centred.shape[1]
    variances, axes = np.linalg.eigh(centred.T @ centred if tall else centred @ centred.T)
    most = min(most, int(np.searchsorted(np.cumsum(variances[::-1]), share * variances.sum())) + 1)
    keep = np.flatnonzero(variances > variances[-1] * 1e-9)[::-1][:most]
    chosen: Floats = axes[:, keep]
    return _upright(chosen if tall else centred.T @ chosen / np.sqrt(variances[keep]))


def _upright(axes: Floats) -> Floats:
    """An eigenvector's sign is the library's whim. Fix it, so that builds agree."""
    signs: Floats = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    return axes * signs
