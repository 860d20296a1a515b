import pytest

from facegate.matching.bundle import Bundle
from tests.support.state import new_roster
from tests.support.web import Console


@pytest.fixture
def console(tmp_path):
    """With no bundle and no door."""
    with new_roster(tmp_path / "state") as roster:
        yield Console(roster)


@pytest.fixture
def workstation(tmp_path, bundle_path):
    """With a bundle, and no door."""
    with new_roster(tmp_path / "state", Bundle.read(bundle_path)) as roster:
        yield Console(roster)
