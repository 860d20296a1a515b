"""`facegate compare`, and the installed bundle that it shares with `Verifier.load()`."""

import subprocess
import sys

import pytest

from facegate import Verifier
from facegate.errors import BundleError
from facegate.matching import extractor
from tests.support.command import Facegate


def test_compare_exits_0_for_a_match_1_for_none_and_2_if_it_cannot_judge(facegate, people):
    (a, b, *_), (stranger, *_) = people[:2]
    assert facegate.ok("compare", a, b).out.startswith("Match. Score")
    result = facegate.run("compare", a, stranger, "--json")
    assert (result.status, result.json["judged"], result.json["match"]) == (1, True, False)
    assert result.json["false_accept_rate"] > 1e-4
    result = facegate.run("compare", a, "gone.jpg", "--json")
    assert (result.status, result.json["reason"]) == (2, "unreadable")
    assert "gone.jpg" in result.err


def test_compare_needs_no_state_folder_if_given_a_bundle(tmp_path, bundle_path, people):
    facegate = Facegate(tmp_path / "none")
    assert "build --install" in facegate.refused("compare", *people[0][:2])
    facegate.ok("compare", *people[0][:2], "--bundle", bundle_path)
    assert not facegate.state.exists()


def test_load_with_no_path_checks_the_installed_bundle(facegate, verifier, monkeypatch):
    monkeypatch.setenv("FACEGATE_STATE", str(facegate.state))
    assert Verifier.load(signer=verifier.bundle.signer).bundle.id == verifier.bundle.id
    with pytest.raises(BundleError, match="not by the trusted key"):
        Verifier.load(signer=bytes(32))
    (file,) = facegate.state.glob("bundle-*")
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(BundleError, match="damaged"):
        Verifier.load()


def test_commands_on_photos_load_no_spoof_check(tmp_path, live_bundle_path, people, monkeypatch):
    facegate = Facegate(tmp_path / "state")
    facegate.ok("init", live_bundle_path)
    monkeypatch.setattr(extractor, "load_spoof_check", lambda parts: pytest.fail("loaded"))
    facegate.ok("enrol", "Ada", *people[0][:3])
    facegate.ok("verify", "Ada", people[0][3])
    facegate.ok("compare", *people[0][:2])


@pytest.mark.parametrize("failure", [MemoryError, ImportError])
def test_a_crash_is_never_taken_for_no_match(facegate, people, monkeypatch, failure):
    def fail(parts):
        raise failure

    monkeypatch.setattr(extractor, "load_finder", fail)
    assert "memory" in facegate.refused("compare", *people[0][:2])


@pytest.mark.parametrize(
    ("main", "status"),
    [("ctypes.CDLL(None).exit(1)", 2), ("1", 1), ("0", 0), ("sys.exit(0)", 0)],
)
def test_a_library_that_exits_is_never_taken_for_no_match(main, status):
    code = f"""
import ctypes, sys
from facegate.cli import main
main.main = lambda: {main}
sys.exit(main.program())
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == status


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_bundle_is_read_without_reserving_its_size_limit(bundle_path):
    code = "import sys; from facegate.matching.bundle import Bundle; Bundle.read(sys.argv[1])"
    limited = 'ulimit -v 400000 && exec "$@"'
    subprocess.run(["sh", "-c", limited, "sh", sys.executable, "-c", code, bundle_path], check=True)
