import pytest

from facegate import site_time
from facegate.operations import settings, visitors
from facegate.records import PeopleError
from facegate.records.door.cardholders import Cardholders
from facegate.records.versions import StaleError, version
from tests.support.site_access import denial
from tests.support.state import new_roster

ME = {"actor": "test"}
NOW, HOUR, DAY = 1_799_064_000, 3600, 86_400


@pytest.fixture
def clock(monkeypatch):
    def clock(seconds):
        monkeypatch.setattr(site_time, "now", lambda: NOW + seconds)

    clock(0)
    return clock


@pytest.fixture
def roster(tmp_path, clock):
    with new_roster(tmp_path / "state") as roster:
        yield roster


def add(roster, name="Sam", start=NOW + 60, end=NOW + HOUR, **details):
    details = {"name": name, "cards": ["7"], "pin": "4711", "face_exempt": True} | details
    return visitors.add(roster, details, start, end, **ME)


def test_a_pass_holds_to_the_minute_and_needs_a_trusted_clock(roster):
    sam = add(roster)
    reasons = [denial(roster, sam.id, NOW + at) for at in (59, 60, HOUR - 1, HOUR)]
    assert reasons == ["visit_not_started", None, None, "visit_over"]
    assert Cardholders(roster).of(sam).denial_reason(None) == "clock_untrusted"
    assert (sam.groups, sam.kind) == (("visitors",), "visitor")


def test_the_card_pin_and_name_are_free_the_moment_it_ends(roster, clock):
    sam = add(roster)
    clock(HOUR - 1)
    with pytest.raises(PeopleError, match="belongs to Sam"):
        roster.add({"name": "Ann", "cards": ["7"]}, **ME)
    clock(HOUR)
    hired = roster.add({"name": "Sam", "cards": ["7"], "pin": "4711"}, **ME)
    assert roster.by_card("7") == roster.by_pin("4711") == roster.named("Sam") == hired
    assert denial(roster, sam.id, NOW + 100) == "visit_over"  # Even if the clock goes back.


def test_retention_deletes_the_face_and_a_month_later_the_name(roster, clock):
    sam = add(roster, face_exempt=False)
    roster.set_template(sam.id, b"face", bundle_id=None, **ME)
    settings.expire(roster, NOW + HOUR - 1)
    settings.expire(roster, None)
    assert roster.template(sam.id)
    clock(HOUR)
    settings.expire(roster, NOW + HOUR)
    assert (roster.store.template(sam.id), roster.by_card("7")) == (None, None)
    assert roster.get(sam.id).name.startswith("Sam (visit of ")
    settings.expire(roster, NOW + HOUR + 30 * DAY)
    assert roster.get(sam.id) is None


def test_moving_and_ending(roster):
    sam = add(roster)
    visitors.reschedule(roster, sam.id, None, NOW + DAY, **ME)
    assert denial(roster, sam.id, NOW + 2 * HOUR) is None
    with pytest.raises(StaleError):
        visitors.reschedule(roster, sam.id, None, NOW + HOUR, seen=version(sam.visit), **ME)
    assert visitors.end(roster, sam.id, **ME) == visitors.end(roster, sam.id, **ME)
    assert denial(roster, sam.id, NOW + 100) == "visit_over"
    with pytest.raises(PeopleError, match="is over"):
        visitors.reschedule(roster, sam.id, None, NOW + DAY, **ME)


def test_a_member_is_no_visitor(roster):
    ann = roster.add({"name": "Ann", "cards": ["1"]}, **ME)
    with pytest.raises(PeopleError, match="is a member"):
        visitors.end(roster, ann.id, **ME)
    add(roster)
    assert roster.search().people == [ann]
    assert roster.search("sam").total == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"end": NOW + 30}, "must end after"),
        ({"end": float("nan")}, "must end after"),
        ({"end": NOW + 32 * DAY}, "at most 31 days"),
        ({"start": 1e18}, "coming year"),
        ({"pin": None}, "needs a card and a PIN"),
        ({"suspended": False}, "cannot be given suspended"),
    ],
)
def test_what_is_refused(roster, options, message):
    with pytest.raises(PeopleError, match=message):
        add(roster, **options)
    assert len(roster) == 0
