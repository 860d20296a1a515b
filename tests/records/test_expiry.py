import time

import pytest

from facegate.hardware.clock import SystemClock
from facegate.operations import settings
from facegate.records import expiry

HOUR, DAY = 3600, 86_400
ME = {"actor": "test"}


@pytest.fixture
def kept_after(roster, monkeypatch):
    """Applies retention with the clock this far ahead, and says whether a face is still stored."""
    start, ann = time.time(), roster.add({"name": "Ann"}, **ME).id
    roster.set_template(ann, b"face", bundle_id=None, **ME)
    settings.change(roster, {"template_days": 30, "log_days": 30}, **ME)
    monkeypatch.setattr(SystemClock, "source", "ntp")

    def apply(seconds):
        monkeypatch.setattr(SystemClock, "now", lambda _: start + seconds)
        expiry.apply_retention(roster)
        kept = roster.store.template(ann) is not None
        assert kept == ("person_added" in roster.vault.log.events())
        return kept

    return apply


def test_a_leap_that_is_corrected_deletes_nothing(kept_after):
    for seconds in 400 * DAY, 400 * DAY + HOUR, 400 * DAY + 23 * HOUR, DAY, 3 * DAY, 500 * DAY:
        assert kept_after(seconds)


def test_a_long_gap_counts_a_day_later(kept_after):
    assert kept_after(40 * DAY)
    assert not kept_after(41 * DAY)


def test_a_steady_clock_deletes_on_time(kept_after):
    assert all(kept_after(hour * HOUR) for hour in range(28 * 24, 30 * 24))
    assert not kept_after(30 * DAY + 60)
