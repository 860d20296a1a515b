import bz2
import shutil
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from facegate_trainer.networks.sources import DETECTOR, EMBEDDER, MESH, ModelError, fetch


@pytest.fixture
def publisher(models, tmp_path):
    """The networks on a loopback server, packed as their publishers pack them."""
    (site := tmp_path / "site").mkdir()
    with zipfile.ZipFile(site / "mediapipe.whl", "w") as wheel:
        for source in (DETECTOR, MESH):
            wheel.write(models / source.file, source.member)
    (site / "resnet.dat.bz2").write_bytes(bz2.compress(EMBEDDER.read(models), 1))
    shutil.copy(models / MESH.file, site / "plain")
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield lambda source, name, **more: replace(
            source, url=f"http://127.0.0.1:{server.server_port}/{name}", **more
        )
        server.shutdown()


def test_fetch_unpacks_what_matches_and_names_what_does_not(publisher, tmp_path):
    folder = tmp_path / "models"
    good = (publisher(DETECTOR, "mediapipe.whl"), publisher(EMBEDDER, "resnet.dat.bz2"))
    wrong = publisher(DETECTOR, "plain", file="wrong", member=None)
    with pytest.raises(ModelError, match=r"(?s)wrong from .*SHA-256.*face_landmark.*404"):
        fetch(folder, (wrong, publisher(MESH, "missing"), *good))
    assert sorted(path.name for path in folder.iterdir()) == sorted(each.file for each in good)

    (folder / MESH.file).write_bytes(b"damaged")
    fetch(folder, (publisher(MESH, "plain", member=None), publisher(DETECTOR, "missing")))
    assert all(source.read(folder) for source in (DETECTOR, MESH, EMBEDDER))
