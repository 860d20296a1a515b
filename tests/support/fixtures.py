"""Fixtures for the tests of `people`, `admin` and `cli`."""

import pytest

from tests.support.command import Facegate
from tests.support.state import new_roster


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def roster(state):
    """An empty roster with no bundle."""
    with new_roster(state) as roster:
        yield roster


@pytest.fixture
def facegate(state, bundle_path):
    """The command, on a state folder that `init` has set up."""
    facegate = Facegate(state)
    facegate.ok("init", bundle_path)
    return facegate


@pytest.fixture(scope="session")
def people(faces, verifier):
    """For four people, five photos that are fit to enrol."""

    def fit(photo):
        from facegate import read_image

        return verifier.sample(read_image(photo)).quality.enrolment_refusal() is None

    found = ([photo for photo in photos if fit(photo)][:5] for photos in faces[1:8])
    return [photos for photos in found if len(photos) == 5][:4]
