import pytest

from facegate_trainer.networks.sources import DETECTOR, EMBEDDERS, LIVENESS, MESH, ModelError, fetch

DLIB = EMBEDDERS["dlib"]


def test_fetch_unpacks_what_matches_and_names_what_does_not(publisher, tmp_path):
    folder = tmp_path / "models"
    good = (DETECTOR, publisher(DLIB, "resnet.dat.bz2"))
    bad = (publisher(LIVENESS, "plain"), publisher(MESH, "missing"))
    with pytest.raises(ModelError, match=r"(?s)MiniFASNetV2.*SHA-256.*face_landmark.*404"):
        fetch(folder, (*bad, *good))
    assert sorted(path.name for path in folder.iterdir()) == sorted(each.file for each in good)

    (folder / MESH.file).write_bytes(b"damaged")
    fetch(folder, (publisher(MESH, "plain"), publisher(DETECTOR, "missing")))
    assert all(source.read(folder) for source in (DETECTOR, MESH, DLIB))
