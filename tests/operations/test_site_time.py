import sys
import time

import pytest

from facegate import site_time
from facegate.hardware.clock import SystemClock
from facegate.operations import settings

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems trust their clock")


def test_faces_and_log_entries_are_dated_by_the_clock_that_expires_them(roster, monkeypatch):
    monkeypatch.setattr(site_time, "kernel_synchronised", lambda: False)
    settings.change(roster, {"template_days": 30}, actor="test")
    clock, later = SystemClock(roster.state), time.time() + 100 * 86_400
    clock.set(later)
    ann = roster.add({"name": "Ann"}, actor="test")
    ann = roster.set_template(ann.id, b"face", bundle_id=None, actor="test")
    settings.expire(roster, clock.now())
    assert roster.template(ann.id) == b"face"
    [entry] = roster.vault.log.page(limit=1)
    assert (ann.enrolled, entry.time) == pytest.approx((later, later), abs=60)

    monkeypatch.setattr(site_time, "kernel_synchronised", lambda: True)
    assert site_time.now() == pytest.approx(time.time(), abs=60)
