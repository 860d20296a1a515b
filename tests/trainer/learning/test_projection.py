import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from facegate_trainer.learning.people import People
from facegate_trainer.learning.projection import fit_projection
from facegate_trainer.recipe import ProjectionSettings


def people(count, each, width, seed=0):
    random, labels = np.random.default_rng(seed), np.repeat(np.arange(count), each)
    centres = np.random.default_rng(0).normal(size=(count, width))
    return People(
        (centres[labels] + random.normal(0, 0.3, (len(labels), width))).astype("f4"), labels
    )


def test_the_projection_finds_scikit_learns_discriminants():
    training = people(6, 30, 10, seed=1)
    settings = ProjectionSettings(pca=10, lda=99, shrinkage=0, unit_length=False)
    ours = fit_projection(training, settings)(training.vectors)
    theirs = LinearDiscriminantAnalysis(solver="eigen").fit_transform(
        training.vectors, training.labels
    )
    assert ours.shape == (180, 5)
    np.testing.assert_allclose(np.abs(np.corrcoef(ours.T, theirs.T).diagonal(5)), 1, atol=1e-3)


def test_pca_makes_lda_possible_with_fewer_photos_than_pixels():
    training = people(8, 3, 500, seed=1)
    settings = ProjectionSettings(pca=999, lda=99, shrinkage=0, unit_length=False)
    projected = People(fit_projection(training, settings)(training.vectors), training.labels)
    np.testing.assert_allclose(projected.within_covariance(), np.eye(7), atol=1e-2)
