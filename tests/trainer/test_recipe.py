import numpy as np
import pytest

from facegate import Verifier, read_image
from facegate.daemon.config import FaceSettings
from facegate.errors import BundleError, FacegateError
from facegate_trainer.cli.main import main
from facegate_trainer.learning.people import People
from facegate_trainer.recipe import RECIPES, load_recipe


def people(count, each, width, seed=0):
    random, labels = np.random.default_rng(seed), np.repeat(np.arange(count), each)
    centres = np.random.default_rng(0).normal(size=(count, width))
    return People(
        (centres[labels] + random.normal(0, 0.3, (len(labels), width))).astype("f4"), labels
    )


@pytest.mark.parametrize(
    "name",
    sorted({path.stem for path in RECIPES.glob("*.toml")} - {"default", "default-dlib", "lda-mlp"}),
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
