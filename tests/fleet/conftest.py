import random

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from facegate.matching.bundle import Bundle
from tests.support.fleet import Site


@pytest.fixture(scope="session")
def small_bundle(bundle_path):
    """Makes a signed bundle of a given size, with no networks in it."""
    manifest, key = Bundle.read(bundle_path).manifest, Ed25519PrivateKey.generate()
    return lambda size: Bundle.sign(manifest, {"noise": random.Random(0).randbytes(size)}, key)


@pytest.fixture
def site(tmp_path, small_bundle):
    site = Site(tmp_path, small_bundle(1000))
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
