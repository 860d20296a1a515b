import pytest

from facegate import site_time
from facegate.operations import settings, visitors
from facegate.records import PeopleError
from facegate.records.door.cardholders import Cardholders
from facegate.records.faces.enrolment import DuplicateFaceError, Enroller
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
        visitors.reschedule(
            roster, sam.id, None, NOW + HOUR, seen=version((sam.visit, sam.cards)), **ME
        )
    assert visitors.end(roster, sam.id, **ME) == visitors.end(roster, sam.id, **ME)
    assert denial(roster, sam.id, NOW + 100) == "visit_over"
    with pytest.raises(PeopleError, match="is over"):
        visitors.reschedule(roster, sam.id, None, NOW + DAY, **ME)


def test_one_name_card_and_pin_have_many_bookings_and_the_door_takes_each_in_turn(roster, clock):
    later = add(roster, start=NOW + DAY, end=NOW + DAY + HOUR)
    first = add(roster)
    between = add(roster, "Kim", NOW + HOUR, NOW + 2 * HOUR)
    for at, holder, reason in (
        (0, first, "visit_not_started"),
        (HOUR - 1, first, None),
        (HOUR, between, None),
        (2 * HOUR, later, "visit_not_started"),
        (DAY, later, None),
        (2 * DAY, later, "visit_over"),
    ):
        clock(at)
        assert roster.by_card("7") == roster.by_pin("4711") == holder
        assert denial(roster, holder.id, NOW + at) == reason
    with pytest.raises(PeopleError, match=rf"say which: .*{later.id} \(from "):
        roster.named("Sam")


def test_bookings_cannot_come_to_overlap(roster):
    sam = add(roster)
    kim = add(roster, "Kim", NOW + HOUR, NOW + 2 * HOUR, pin="4712")
    with pytest.raises(PeopleError, match=r"is already booked: choose other times"):
        add(roster, cards=["8"], pin="4713")
    with pytest.raises(PeopleError, match="card 7 belongs to Kim"):
        visitors.reschedule(roster, sam.id, None, NOW + HOUR + 1, **ME)
    with pytest.raises(PeopleError, match="card 7 belongs to"):
        roster.add({"name": "Ann", "cards": ["7"]}, **ME)
    assert roster.get(sam.id) == sam
    visitors.reschedule(roster, sam.id, None, NOW + DAY, cards=["8"], **ME)
    with pytest.raises(PeopleError, match="card 8 belongs to Sam"):
        visitors.reschedule(roster, kim.id, None, None, cards=["8"], **ME)


def test_a_courier_has_many_codes(roster):
    codes = [
        visitors.issue_code(roster, "DHL", [], 1, NOW + at, NOW + at + HOUR, **ME)
        for at in (0, DAY)
    ]
    assert [roster.by_pin(each.code) for each in codes] == [each.person for each in codes]


def test_a_returning_visitor_is_no_duplicate_of_their_other_visit(tmp_path, clock, verifier, faces):
    with new_roster(tmp_path / "state", verifier.bundle) as roster:
        enroller = Enroller(roster, verifier)
        samples = [verifier.sample_photo(photo, "photo") for photo in faces[1][:3]]

        def enrol(name, day, **details):
            at = NOW + day * DAY
            visit = add(roster, name, at, at + HOUR, face_exempt=False, pin=None, **details)
            return enroller.enrol(visit.id, samples, **ME)

        first, _ = enrol("Sam", 0), enrol("Sam", 1)
        with pytest.raises(DuplicateFaceError):  # By face alone, the door could not tell which.
            enrol("Sam", 2, cards=[])
        clock(3 * DAY)
        assert enrol("Sam", 3, cards=[]).has_template
        assert roster.store.template(first.id) is None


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
