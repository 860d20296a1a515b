import time

from facegate.daemon.door import periodic
from facegate.records.retention import Retention

DAY = 86_400


def face_kept(roster, now):
    """Apply retention, as a door does at each start."""
    periodic.apply_retention(roster, lambda: now, lambda _: None)
    return roster.named("alice").has_template


def test_nothing_is_deleted_for_age_until_the_clock_is_trusted_and_has_stood_for_a_day(roster):
    roster.site.configure(Retention(template_days=1), actor="test")
    leapt = time.time() + 400 * DAY
    assert all(face_kept(roster, now) for now in (None, leapt, leapt + 60, leapt + 3600))
    assert not face_kept(roster, leapt + DAY + 60)
