import random

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from facegate.matching.bundle import Bundle, Design, Manifest, Step
from facegate.matching.calibration import Calibration
from tests.support.fleet import Site


@pytest.fixture(scope="session")
def small_bundle():
    """A signed bundle with no networks in it."""
    design, key = Design(Step("none"), False, Step("none")), Ed25519PrivateKey.generate()
    manifest = Manifest("none", design, Calibration((0.1,), (0.0,), 0.1, 0.0, "none"), False)
    return Bundle.sign(manifest, {"noise": random.Random(0).randbytes(1000)}, key)


@pytest.fixture
def site(tmp_path, small_bundle):
    site = Site(tmp_path, small_bundle)
    yield site
    site.close()


@pytest.fixture
def front(site):
    """A door that is in step with a roster of Alice and Bob."""
    site.enrol("Alice", cards=["1"], groups=["staff"])
    site.enrol("Bob", cards=["2"], groups=["staff", "lab"])
    door = site.pair("front")
    site.settle()
    return door
