import time

import pytest

from facegate.daemon.door import periodic
from facegate.people.retention import Retention
from tests.support.waiting import wait_until


@pytest.mark.parametrize("trusted", [True, False])
def test_nothing_is_deleted_for_age_unless_the_clock_is_trusted(roster, trusted):
    roster.site.configure(Retention(template_days=1), actor="test")
    later = time.time() + 2 * 86_400
    periodic.run_retention(roster, lambda: later if trusted else None, lambda _: None).close()
    wait_until(lambda: roster.named("alice").has_template is not trusted)
