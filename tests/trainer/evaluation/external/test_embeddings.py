import csv

import numpy as np
import pytest

from facegate.errors import FacegateError
from facegate_trainer.evaluation.external.embeddings import read_embeddings

NAMES = ["Ann Lee/1.jpg", "Ann Lee/2.jpg", "bob/1.jpg"]
PATHS = [f"/data/faces/{name}" for name in NAMES]
VECTORS = np.array([[3, 4, 0], [0, -0.5, 0], [0, 0, 0]])
TEXTS = {
    "numbered.csv": ",path,age,0,1,2\n0,{},30,3,4,0\n1,{},31,0,-0.5,0\n2,{},9,,,\n",
    "listed.csv": 'Image,Embedding\n{},"[3, 4.0, 0]"\n{},[ 0.  -0.5  0. ]\n{},\n',
    "german.csv": "Faces\n\nfile;e1;e2;e3\n{};3;4;0\n{};0;-0,5;0\n{};0;0;0\n",
    "bare.txt": "{} 3 4 0\n{} 0 -5e-1 0\n{} nan nan nan\n",
    "bare.csv": "{},3,4,0\r\n{},0,-0.5,0\r\n{},0,0,0\r\n",
}


def check(path):
    embeddings = read_embeddings(path)
    assert [photo.person for photo in embeddings.photos] == ["Ann Lee", "Ann Lee", "bob"]
    first, second, missing = map(embeddings.vector, embeddings.photos)
    np.testing.assert_allclose([first, second], [[0.6, 0.8, 0], [0, -1, 0]], atol=1e-6)
    assert missing is None
    return [photo.name for photo in embeddings.photos]


@pytest.mark.parametrize("name", TEXTS)
def test_text_files_give_the_same_vectors(tmp_path, name):
    (tmp_path / name).write_text(TEXTS[name].format(*PATHS), encoding="utf-8-sig")
    assert check(tmp_path / name) == NAMES


def test_numpys_files_give_the_same_vectors(tmp_path):
    people = ["Ann Lee", "Ann Lee", "bob"]
    np.savez(tmp_path / "a.npz", feats=VECTORS, paths=[each.replace("/", "\\") for each in PATHS])
    np.savez(tmp_path / "b.npz", **dict(zip(NAMES, VECTORS[:, None], strict=True)))
    np.save(tmp_path / "c.npy", VECTORS.astype("f2"))
    (tmp_path / "c.txt").write_text("\n".join(PATHS))
    assert all(check(tmp_path / name) == NAMES for name in ("a.npz", "b.npz", "c.npy"))
    np.savez(tmp_path / "unnamed.npz", VECTORS, people)
    check(tmp_path / "unnamed.npz")
    np.savez(
        tmp_path / "lfw.npz", x=VECTORS, names=[f"{people[at]}_000{at}.png" for at in range(3)]
    )
    check(tmp_path / "lfw.npz")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": VECTORS, "paths": np.array(PATHS, object)}, "Python objects"),
        ({"x": VECTORS, "paths": PATHS[:2]}, "3 embeddings and 2 names"),
        ({"x": VECTORS, "paths": [*PATHS[:2], PATHS[0]], "y": [1, 1, 1]}, "twice"),
        ({"x": VECTORS, "paths": ["1.jpg", "2.jpg", "3.jpg"]}, "whose embedding number 1"),
        ({"train": VECTORS, "test": VECTORS}, "2 matrices"),
        ({"x": VECTORS}, "does not name its rows"),
    ],
)
def test_a_wrong_file_names_the_cause(tmp_path, arrays, message):
    np.savez(tmp_path / "mine.npz", **arrays)
    with pytest.raises(FacegateError, match=message):
        read_embeddings(tmp_path / "mine.npz")


def test_the_head_removes_a_nuisance_that_it_learnt_on_other_people(evaluate, tmp_path):
    random, people = np.random.default_rng(0), np.arange(120).repeat(6)
    vectors = random.normal(size=(120, 16))[people] + random.normal(0, 0.2, (720, 16))
    vectors[:, :2] += random.normal(0, 2.5, (720, 2))  # Such as the light.
    np.savez(tmp_path / "mine.npz", embeddings=vectors, labels=people)
    results = evaluate("--embeddings", tmp_path / "mine.npz", "--head", "default-dlib")
    stages = [f"mine + {stage}" for stage in ("projection", "bank", "rule")]
    assert list(results) == ["mine", *stages, *(f"{stage} (int8)" for stage in stages)]
    assert all(results[name]["eer"] < results["mine"]["eer"] / 2 for name in list(results)[1:])

    with (tmp_path / "out" / "scores.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    tested = {row[column] for row in rows for column in ("claimed", "person")}
    assert len(tested) == 60
    assert any(row["mine + rule"] != row["mine + rule (int8)"] for row in rows)
    # Were anything learnt from a tested person, changing one would move the others' scores.
    changed = rows[-1]["person"]
    vectors[people == int(changed)] += 5
    np.savez(tmp_path / "mine.npz", embeddings=vectors, labels=people)
    evaluate("--embeddings", tmp_path / "mine.npz", "--head", "default-dlib")
    with (tmp_path / "out" / "scores.csv").open() as stream:
        for before, after in zip(rows, csv.DictReader(stream), strict=True):
            assert (before == after) == (before["person"] != changed)


def test_embeddings_meet_the_same_claims_as_a_recipe_on_the_photos(evaluate, few, tmp_path):
    photos = sorted(few.glob("*/*"))
    people = np.unique([photo.parent.name for photo in photos], return_inverse=True)[1]
    crops = [f"crops/{photo.parent.name}/{photo.stem}.jpg" for photo in photos]
    np.savez(tmp_path / "ideal.npz", embeddings=np.eye(8)[people], images=crops)
    options = few, "--embeddings", tmp_path / "ideal.npz"
    ideal, recipe = evaluate(*options, "--head", "none", "--recipe", "lda-euclidean").values()
    assert (ideal["eer"], ideal["failure_to_acquire"]) == (0, 0)
    assert ideal["impostor"] == recipe["impostor"]
    np.savez(tmp_path / "ideal.npz", embeddings=np.eye(8)[people], labels=people)
    assert "for none of the photos" in evaluate(*options, fails=True)
    assert "no folder of photos" in evaluate(*options[1:], "--recipe", "lda-2001", fails=True)
