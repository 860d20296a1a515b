"""The advice for adding an extra, for each way of installing."""

import json
import shlex
import sys

import pytest

from facegate.extras import install_command

GIT = {"url": "https://example.org/f.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}}


@pytest.mark.parametrize(
    ("origin", "wanted"),
    [
        (None, ["facegate[fleet]==9.9"]),
        (GIT, ["facegate[fleet] @ git+https://example.org/f.git@abc"]),
        ({"url": "file://HERE", "dir_info": {"editable": True}}, ["-e", "HERE[fleet]"]),
        ({"url": "file://HERE", "dir_info": {}}, ["HERE[fleet]"]),
        ({"url": "file://HERE/deleted.whl", "archive_info": {}}, ["facegate[fleet]"]),
    ],
)
def test_the_command_suits_the_install(tmp_path, monkeypatch, origin, wanted):
    (record := tmp_path / "facegate-9.9.dist-info").mkdir()
    (record / "METADATA").write_text("Name: facegate\nVersion: 9.9\n")
    if origin:
        (record / "direct_url.json").write_text(json.dumps(origin).replace("HERE", str(tmp_path)))
    monkeypatch.syspath_prepend(tmp_path)
    wanted = [word.replace("HERE", str(tmp_path)) for word in wanted]
    assert shlex.split(install_command("fleet")) == [
        sys.executable,
        "-m",
        "pip",
        "install",
        *wanted,
    ]
