from dataclasses import replace

import pytest

from facegate import read_image


@pytest.fixture(scope="session")
def samples(verifier, faces):
    """samples[i] are person i's, marked live: the test bundle has no spoof check of its own."""
    return [
        [replace(verifier.sample(read_image(path)), live_probability=0.99) for path in person]
        for person in faces
    ]


@pytest.fixture(scope="session")
def templates(verifier, samples):
    return [verifier.enrol(person[:3]) for person in samples]
