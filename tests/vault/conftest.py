import pytest

from facegate.vault import Vault


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def vault(state):
    with Vault.create(state) as vault:
        yield vault
