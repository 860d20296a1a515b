import pytest

from facegate.operations.importing.people_import import import_people


@pytest.fixture
def load(roster):
    """Imports these lines of CSV, and returns the report."""
    return lambda *lines, **how: import_people(
        roster, "\n".join(lines).encode(), actor="test", **how
    )
