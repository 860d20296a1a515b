"""Fixtures of real parts: real networks, a real bundle and real faces."""

import fcntl
import functools
import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from facegate.operations.auth import administrators
from scripts import fixtures

ROOT = Path(__file__).resolve().parents[1]

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The tests already use every core.
NETWORK = fixtures.choose_network()
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_terminal_summary(terminalreporter):
    if NETWORK != "standard":
        terminalreporter.line(f"These tests ran on the {NETWORK} network, not the standard one.")


@pytest.fixture(scope="session", autouse=True)
def _private_home(tmp_path_factory):
    """No test touches the developer's own signing key or state."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FACEGATE_SITE_KEY", str(home / "site.key"))
        patch.setenv("FACEGATE_STATE", str(home / "state"))
        yield


@pytest.fixture(scope="session", autouse=True)
def _quick_hashes():
    """Passwords are hashed cheaply. Any other slow hash is real, and is worked out only once."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(administrators, "_METHOD", "scrypt:1024:8:1")
        patch.setattr(administrators, "_NOBODY", "scrypt:1024:8:1$salt$0")
        patch.setattr(hashlib, "scrypt", functools.cache(hashlib.scrypt))
        yield


@pytest.fixture(scope="session")
def models():
    assert fixtures.MODELS.is_dir(), "run `make models` first"
    return fixtures.MODELS


@pytest.fixture(scope="session")
def faces():
    """faces[i] lists the photos of one ORL person: grey, 92 by 112, six or more each."""
    people = sorted(fixtures.FACES.iterdir(), key=lambda folder: int(folder.name[1:]))
    return [sorted(folder.iterdir(), key=lambda path: int(path.stem)) for folder in people]


@pytest.fixture(scope="session")
def bundle_key():
    """The key file that signs `bundle_path` and `live_bundle_path`."""
    return fixtures.BUILD / "bundles" / "test.key"


@pytest.fixture(scope="session")
def bundle_path(models, bundle_key):
    """The default recipe with no spoof check."""
    return _built("plain", bundle_key, "--models", models, "--no-liveness")


@pytest.fixture(scope="session")
def live_bundle_path(models, bundle_key):
    if not any(models.glob("*MiniFASNetV2.pth")):
        pytest.skip("the spoof check's weights are not in build/models")
    return _built("live", bundle_key, "--models", models)


@pytest.fixture(scope="session")
def verifier(bundle_path):
    from facegate import Verifier

    return Verifier.load(bundle_path)


@pytest.fixture(scope="session")
def shared_data():
    """Face databases that may not be redistributed. See docs/research/accuracy.md."""
    folder = Path(os.environ.get("FACEGATE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("FACEGATE_DATA names no folder of face databases")
    return folder


def _built(name, key, *options):
    """Build a bundle, unless the same source has built it before."""
    trainer = ROOT / "trainer" / "facegate_trainer"
    sources = [*trainer.glob("*.*"), *trainer.glob("recipes/default*"), *trainer.glob("*/worlds/*")]
    sources += [*trainer.glob("pipeline/*.py"), *trainer.glob("tflite/*.py")]
    for package in (trainer / "learning", trainer / "networks", ROOT / "device/facegate/matching"):
        sources += package.rglob("*.py")
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources)))
    path = key.with_name(f"{name}-{NETWORK}-{digest.hexdigest()[:12]}.fgm")
    key.parent.mkdir(exist_ok=True)
    with key.with_name(f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            program = Path(sys.executable).with_name("facegate-trainer")
            subprocess.run([program, "build", "--out", path, "--key", key, *options], check=True)
    return path
