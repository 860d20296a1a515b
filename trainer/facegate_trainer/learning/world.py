"""The world model: a source of synthetic people that holds nobody's face."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from facegate.arrays import Floats
from facegate_trainer.errors import TrainingError
from facegate_trainer.learning.people import People

COMPONENTS = 16
# A component with fewer people than this would say too much about each of them.
MIN_COMPONENT_PEOPLE = 25

# Longer vectors get one Gaussian. Networks that give them spread people evenly, and each further
# component would add half a megabyte to the file.
_MAX_MIXTURE_DIMENSIONS = 128
_FITS = 3  # Mixtures from different starts are pooled: any one may fit some kind of face badly.
_MIN_REPEATS = 10
_PRIOR_PEOPLE = 10  # How many people's worth of the pooled covariance steadies each component's.
_SITE_SHARE = 0.3  # Of the synthetic people, when the world is adapted to a site.


@dataclass(frozen=True)
class World:
    """A Gaussian mixture over people, and the covariance of one person's pictures.

    Each covariance is kept as its symmetric square root.
    """

    weights: Floats  # (components,)
    means: Floats  # (components, d)
    between: Floats  # (components, d, d)
    within: Floats  # (d, d)

    @classmethod
    def fit(cls, people: People) -> Self:
        if len(people.vectors) < people.count + _MIN_REPEATS:
            raise TrainingError(
                "a world model must see how one person's photos differ, and too few of these "
                "people have more than one",
                "add several photos of each",
            )
        means = people.means.astype(np.float64)
        if means.shape[1] > _MAX_MIXTURE_DIMENSIONS:
            fits = [_mixture(means, 1, 0)]
        else:
            fits = [_mixture(means, COMPONENTS, seed) for seed in range(_FITS)]
        sizes, centres, between = map(np.concatenate, zip(*fits, strict=True))
        # Fewer people than dimensions differ in only some directions. Others would differ in all
        # those in which one person's photos do.
        within = people.within_covariance()
        doubt = len(within) ** 2 / (len(within) ** 2 + people.count**2)
        between += doubt * (within * means.var(axis=0).sum() / np.trace(within) - between)
        # Rarer kinds of face get more than their share of centres: they are the more confused.
        weights = np.sqrt(sizes) / np.sqrt(sizes).sum()
        fields = (
            weights,
            centres,
            _root(between),
            _root(within),
        )
        return cls(*(each.astype(np.float32) for each in fields))

    def adapted(self, people: People) -> Self:
        """This world with one more component: a site's own people, as its camera sees them."""
        means = people.means.astype(np.float64)
        trust = people.count / (people.count + len(self.within))
        nearest = np.linalg.norm(means[:, None] - self.means, axis=2).argmin(axis=1)
        usual = (self.between @ self.between)[nearest].mean(axis=0) + np.cov(self.means[nearest].T)
        between = trust * np.cov(means.T) + (1 - trust) * usual
        return replace(
            self,
            weights=np.append(self.weights * (1 - _SITE_SHARE), [_SITE_SHARE]),
            means=np.vstack([self.means, means.mean(axis=0)]),
            between=np.concatenate([self.between, _root(between)[None]]),
        )

    def faces(self, count: int, random: np.random.Generator) -> Floats:
        """(count, d): the typical vectors of that many synthetic people."""
        # Each component gets its exact share, and the whole draw the mixture's exact covariance.
        # The luck of a small draw would otherwise stretch some directions and shrink others.
        edges = np.cumsum(self.weights, dtype=np.float64)
        sizes = np.diff((edges / edges[-1] * count).round().astype(int), prepend=0)
        drawn = [
            mean + random.standard_normal((size, len(mean))) @ factor.T
            for size, mean, factor in zip(sizes, self.means, self.between, strict=True)
        ]
        centre = self.weights @ self.means
        offsets = self.means - centre
        inner = np.tensordot(self.weights, self.between @ self.between.swapaxes(1, 2), 1)
        covariance = inner + (offsets.T * self.weights) @ offsets
        faces = centre + _with_covariance(np.concatenate(drawn), _root(covariance))
        return np.asarray(faces, np.float32)

    def people(self, count: int, each: int, random: np.random.Generator) -> People:
        """Synthetic people with `each` pictures each."""
        drawn = random.standard_normal((count, each, len(self.within)))
        noise = (drawn - drawn.mean(axis=1, keepdims=True)).reshape(count * each, -1)
        labels = np.arange(count).repeat(each)
        vectors = self.faces(count, random)[labels] + _with_covariance(noise, self.within)
        return People(vectors.astype(np.float32), labels)


def _mixture(means: Floats, components: int, seed: int) -> tuple[Floats, Floats, Floats]:
    """Each component's number of people, mean and covariance."""
    from sklearn.mixture import GaussianMixture

    floor = 1e-2 * means.var(axis=0).mean()
    most = min(components, max(len(means) // (4 * MIN_COMPONENT_PEOPLE), 1))
    for count in range(most, 0, -1):
        mixture = GaussianMixture(count, reg_covar=floor, max_iter=200, random_state=seed).fit(
            means
        )
        sizes = mixture.weights_ * len(means)
        if sizes.min() >= MIN_COMPONENT_PEOPLE:
            break
    own = mixture.covariances_ - floor * np.eye(means.shape[1])
    share = (sizes / (sizes + _PRIOR_PEOPLE))[:, None, None]
    return sizes, mixture.means_, share * own + (1 - share) * np.tensordot(mixture.weights_, own, 1)


def _with_covariance(vectors: Floats, root: Floats) -> Floats:
    """The vectors, centred, and stretched until their covariance is the square of `root`."""
    centred = vectors - vectors.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(vectors))
    real = variances > variances[-1] * 1e-8
    whitening = axes[:, real] / np.sqrt(variances[real]) @ axes[:, real].T
    stretched: Floats = centred @ (whitening @ root)
    return stretched


def _root(covariances: Floats) -> Floats:
    """The symmetric square root, which unlike Cholesky's exists for a singular covariance."""
    variances, axes = np.linalg.eigh(covariances)
    root: Floats = (axes * np.sqrt(variances.clip(0))[..., None, :]) @ axes.swapaxes(-1, -2)
    return root
