from dataclasses import replace

import pytest

from facegate import read_image
from facegate.vision.doorway import Doorway


@pytest.fixture(scope="session")
def samples(verifier, faces):
    """samples[i] are person i's, marked live: the test bundle has no spoof check of its own."""
    live = {"live_probability": 0.99, "doorway": Doorway.VISIBLE}
    return [
        [replace(verifier.sample(read_image(path)), **live) for path in person] for person in faces
    ]


@pytest.fixture(scope="session")
def templates(verifier, samples):
    return [verifier.enrol(person[:3]) for person in samples]
