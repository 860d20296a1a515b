from dataclasses import replace

import pytest

from facegate_trainer.networks.sources import DETECTOR, EMBEDDERS, LIVENESS, MESH, ModelError, fetch
from scripts import fixtures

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


def test_make_uses_dlib_and_says_so_only_when_the_publisher_fails(
    publisher, models, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(fixtures, "MODELS", folder := tmp_path / "models")
    folder.mkdir()
    for source in (DETECTOR, MESH, DLIB):
        (folder / source.file).symlink_to(models / source.file)
    for name in ("standard", "small"):
        monkeypatch.setitem(EMBEDDERS, name, publisher(EMBEDDERS[name], "missing"))

    def chosen():
        fixtures.models([])
        monkeypatch.delenv("FACEGATE_NETWORK")
        return fixtures.choose_network(), "WEAKER dlib" in capsys.readouterr().out

    assert chosen() == ("dlib", True)
    served = replace(publisher(MESH, "plain"), file=EMBEDDERS["standard"].file)
    monkeypatch.setitem(EMBEDDERS, "standard", served)
    assert chosen() == ("standard", False)
