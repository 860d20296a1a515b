import pytest

from tests.support.rest import Api


@pytest.fixture
def api(console):
    """With the manager role, no bundle and no door."""
    return Api(console)
