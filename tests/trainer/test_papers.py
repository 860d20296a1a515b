"""The papers' training, and their recipes from `build` to a door."""

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from facegate import Verifier, read_image
from facegate.daemon.config import FaceSettings
from facegate.errors import BundleError, FacegateError
from facegate.runtime import Network
from facegate_trainer.cli.main import main
from facegate_trainer.learning.codebook import codebook
from facegate_trainer.learning.head import train
from facegate_trainer.learning.momentum_bank import train_with_momentum
from facegate_trainer.learning.people import People
from facegate_trainer.learning.projection import fit_projection
from facegate_trainer.learning.thresholds import calibrate
from facegate_trainer.networks.representation import pack_representation
from facegate_trainer.recipe import RECIPES, MomentumBank, ProjectionSettings, load_recipe


def people(count, each, width, seed=0):
    random, labels = np.random.default_rng(seed), np.repeat(np.arange(count), each)
    centres = np.random.default_rng(0).normal(size=(count, width))
    return People(
        (centres[labels] + random.normal(0, 0.3, (len(labels), width))).astype("f4"), labels
    )


@pytest.mark.parametrize(("words", "bits"), [(200, 511), (511, 511), (10, 15)])
def test_any_two_codewords_are_the_same_distance_apart(words, bits):
    code = codebook(words, bits, np.random.default_rng(0)).astype(int)
    distances = code @ (1 - code).T + (1 - code) @ code.T
    assert set(distances[~np.eye(words, dtype=bool)]) == {(bits + 1) // 2}
    assert 0 < code.sum(axis=0).min() <= code.sum(axis=0).max() < words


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


def test_the_momentum_bank_gives_new_pictures_their_own_codewords():
    code = codebook(20, 31, np.random.default_rng(0))
    settings = MomentumBank(bits=31, hidden=35, epochs=40, batch=128, rate=0.1, momentum=0.9)
    network = Network(train_with_momentum(people(20, 3, 19, seed=1), code, settings).to_tflite())
    outputs = np.concatenate([network(vector)[0] for vector in people(20, 1, 19, seed=2).vectors])
    assert np.abs((outputs + 1) / 2 - code).mean() < 0.1


def test_the_bank_and_its_baseline_share_their_lda_vectors(models):
    faces = people(6, 3, 76 * 68)
    faces = People((faces.vectors * 30 + 128).clip(0, 255), faces.labels)
    recipes = map(load_recipe, ("ecoc-2001", "lda-2001"))
    bank, plain = (train(each, pack_representation(each, models).step, faces) for each in recipes)
    assert bank.int8["projection"] == plain.int8["projection"]
    assert bank.int8.keys() - plain.int8.keys() == {"bank", "bank.question", "bank.answer"}


@pytest.mark.parametrize(
    "name", sorted({path.stem for path in RECIPES.glob("*.toml")} - {"default", "lda-mlp"})
)
def test_every_recipe_builds_and_runs_but_may_not_drive_a_default_door(
    name, faces, models, tmp_path
):
    words = ["build", "--recipe", name, "--photos", faces[0][0].parents[1], "--no-liveness"]
    assert main(list(map(str, [*words, "--out", tmp_path / "b.fgm", "--models", models]))) == 0
    verifier = Verifier.load(tmp_path / "b.fgm")
    samples = [
        [verifier.sample(read_image(path)) for path in faces[at][:5]] for at in (1, 2, 3, 5, 12)
    ]
    templates = [verifier.template(verifier.enrol(own[::2]).to_bytes()) for own in samples]
    scores = np.array(
        [
            [verifier.match(own[1::2], each, liveness=False).score for each in templates]
            for own in samples
        ]
    )
    assert scores.argmax(axis=0).tolist() == [0, 1, 2, 3, 4]
    assert verifier.bundle.personal
    with pytest.raises(BundleError, match="this door asks for 1 in 10,000"):
        FaceSettings(liveness=False).check(verifier.bundle)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('people = "photos"', 'people = "synthetic"', "holds no pixels"),
        ("[45, 17]", "[12, 17]", "second eye"),
        ("per_client", "per_cleint", "did you mean `per_client`"),
    ],
)
def test_a_wrong_recipe_names_the_cause(tmp_path, old, new, message):
    (tmp_path / "mine.toml").write_text((RECIPES / "lda-2001.toml").read_text().replace(old, new))
    with pytest.raises(FacegateError, match=message):
        load_recipe(str(tmp_path / "mine.toml"))


@pytest.mark.parametrize("side", ["models", "outputs"])
def test_thresholds_hold_for_people_trained_on_when_they_score_higher(side):
    """A bank makes those it has seen easier to pass as, or better at passing. Here, by one."""

    def score(outputs, models):
        bonus = models[:, 0] if side == "models" else outputs[:, :1]
        return outputs[:, 1:] @ models[:, 1:].T / 10 + bonus

    rule = SimpleNamespace(score=score, likeness=score)
    head = SimpleNamespace(rule=rule, outputs=np.array, model=lambda rows: rows.mean(axis=0))
    everyone, fit = people(80, 3, 16), np.ones(120, bool)
    unseen, known = (everyone.where(everyone.labels % 2 == half) for half in (0, 1))
    unseen.vectors[:, 0], known.vectors[:, 0] = 0, 1
    naive, whole = calibrate(head, unseen, fit), calibrate(head, unseen, fit, (known, fit))
    assert whole.threshold(0.01) - naive.threshold(0.01) == pytest.approx(1, abs=0.2)
