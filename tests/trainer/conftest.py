import bz2
import shutil
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from facegate_trainer.networks.sources import DETECTOR, EMBEDDERS, MESH


@pytest.fixture
def publisher(models, tmp_path, monkeypatch):
    """The networks on a loopback server, packed as their publishers pack them."""
    (site := tmp_path / "site").mkdir()
    with zipfile.ZipFile(site / "mediapipe-0.10.21-py3-none-any.whl", "w") as wheel:
        for source in (DETECTOR, MESH):
            wheel.write(models / source.file, source.member)
        about = "mediapipe-0.10.21.dist-info"
        wheel.writestr(
            f"{about}/METADATA", "Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.21\n"
        )
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\n")
    (site / "resnet.dat.bz2").write_bytes(bz2.compress(EMBEDDERS["dlib"].read(models), 1))
    shutil.copy(models / MESH.file, site / "plain")
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setenv("PIP_NO_INDEX", "1")
        monkeypatch.setenv("PIP_FIND_LINKS", address)
        yield lambda source, name: replace(source, origin=address + name, member=None)
        server.shutdown()
