import pytest

from facegate.matching.bundle import Bundle
from facegate.operations.auth import administrators
from tests.support.state import new_roster
from tests.support.web import Console


@pytest.fixture(scope="module", autouse=True)
def _quick_passwords():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(administrators, "_METHOD", "scrypt:1024:8:1")
        patch.setattr(administrators, "_NOBODY", "scrypt:1024:8:1$salt$0")
        yield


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
