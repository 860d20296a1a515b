import time
from datetime import date

import pytest

from facegate.operations.settings import expire
from facegate.records import PeopleError, Retention, Roster, replica
from facegate.records.retention import DAY
from facegate.records.store import about
from facegate.schedule import Schedule
from tests.support.state import fill_people, new_roster, on_disk

ME = {"actor": "test"}


def enrol(roster, name, template=b"face", **details):
    person = roster.add({"name": name, **details}, **ME)
    return roster.set_template(person.id, template, bundle_id=None, **ME)


def names(page):
    return [person.name for person in page.people]


def test_people_are_found_however_their_name_or_card_is_spelt(roster):
    zoe = roster.add({"name": " Zoe\u0308  Straße ", "cards": ["0008071534"], "pin": "0420"}, **ME)
    assert (zoe.name, zoe.cards) == ("Zoë Straße", ("0008071534",))
    assert roster.by_name("ZOË STRASSE") == roster.by_card("123:10606") == zoe
    assert roster.by_pin("0420") == zoe
    assert roster.check_pin(zoe, "0420")
    assert not roster.check_pin(zoe, "4200")
    assert roster.by_pin("420") is roster.by_card("junk") is roster.by_name("\udcff") is None


def test_nothing_personal_is_on_disk_in_the_clear(roster, state):
    details = {"cards": ["8071534"], "pin": "97531864", "valid_until": date(2031, 5, 6)}
    person = enrol(roster, "Ada Lovelace", b"her template", **details)
    roster.update(person.id, name="Ada King", **ME)
    disk = on_disk(state).lower()
    for secret in (b"lovelace", b"ada king", b"8071534", b"97531864", b"her template", b"2031-05"):
        assert secret not in disk


@pytest.mark.parametrize(
    ("details", "message"),
    [
        ({"name": "ADA"}, "already here"),
        ({"name": "Bo", "cards": ["012"]}, "belongs to Ada"),
        ({"name": "Bo", "pin": "1234"}, "somebody else"),
        ({"name": "Bo", "pin": "12"}, "4 to 12"),
        ({"name": "A\u200bda"}, "already here"),
        ({"name": "--"}, "a letter"),
        ({"name": " "}, "1 to 200"),
        ({"name": "Bo\x1b[2J"}, "control"),
        ({"name": "Bo\u202e"}, "control"),
        ({"name": "Bo", "schedule": "nights"}, "no schedule"),
        ({"name": "Bo", "valid_from": date(2027, 2, 1), "valid_until": date(2027, 1, 1)}, "after"),
    ],
)
def test_a_bad_record_is_refused(roster, details, message):
    roster.add({"name": "Ada", "cards": ["12"], "pin": details.get("pin") and "1234"}, **ME)
    with pytest.raises(PeopleError, match=message):
        roster.add(details, **ME)
    assert len(roster) == 1


def test_a_door_sees_a_change_at_once_and_the_log_says_who_made_it(roster, state):
    ada = roster.add({"name": "Ada", "cards": ["1"]}, **ME)
    with Roster.open(state) as door:
        assert door.by_card("1") == ada
        roster.update(ada.id, cards=["2"], face_exempt=True, actor="console:grace")
        assert door.by_card("1") is None
        assert door.by_card("2").face_exempt
    (entry,) = roster.vault.log.page(limit=1)
    assert (entry.person, entry.actor) == (ada.id, "console:grace")
    assert entry.details == {"fields": "face_exempt cards", "face_exempt": True}


def test_search_is_paged_in_order_and_follows_changes(roster):
    zoe, ada, _ = (
        roster.add({"name": name, "cards": [card], "groups": [group]}, **ME)
        for name, card, group in [
            ("Zoë Ek", "1", "Staff"),
            ("ada ek", "2", "x"),
            ("Émile", "3", "x"),
        ]
    )
    assert names(roster.search()) == ["ada ek", "Émile", "Zoë Ek"]
    assert roster.search("EK", offset=1, limit=1) == ([zoe], 2)
    assert names(roster.search("ek zoe")) == names(roster.search("001")) == ["Zoë Ek"]
    assert names(roster.search(group="STAFF")) == ["Zoë Ek"]
    roster.update(zoe.id, name="Bea", **ME)
    roster.remove(ada.id, **ME)
    assert names(roster.search()) == ["Bea", "Émile"]
    assert roster.groups() == ["staff", "x"]


def test_everyone_is_listed_across_batches(roster):
    ids = fill_people(roster, 1100)
    assert sorted(person.id for person in roster.all()) == sorted(ids)


def test_an_adapted_template_never_outlives_a_removal_or_a_new_enrolment(roster):
    ada = enrol(roster, "Ada", b"first")
    assert roster.adapt(ada.id, b"first", b"adapted")
    assert roster.template(ada.id) == b"adapted"
    assert roster.vault.log.page(limit=1)[0].event == "template_adapted"
    roster.set_template(ada.id, b"second", bundle_id=None, **ME)
    assert not roster.adapt(ada.id, b"adapted", b"stale")
    assert roster.template(ada.id) == b"second"
    roster.remove(ada.id, **ME)
    assert not roster.adapt(ada.id, b"second", b"stale")
    assert list(roster.store.templates()) == []


def test_a_template_of_a_replaced_bundle_is_refused(roster):
    with pytest.raises(PeopleError, match="enrol again"):
        roster.set_template(enrol(roster, "Ada").id, b"face", bundle_id="another", **ME)


def test_removal_takes_other_layers_records_about_that_person_only(roster):
    ada, bo, trial = enrol(roster, "Ada"), enrol(roster, "Bo"), roster.vault.records("trial")
    trial.put("1", b"ada's", [about(ada.id)])
    trial.put("2", b"bo's", [about(bo.id)])
    roster.remove(ada.id, **ME)
    assert dict(trial.items()) == {"2": b"bo's"}


def test_consent_can_be_required_and_withdrawing_it_erases_the_face(roster):
    roster.site.configure(Retention(require_consent=True), **ME)
    with pytest.raises(PeopleError, match="consent"):
        enrol(roster, "Ada")
    bo = enrol(roster, "Bo", consent=date(2027, 1, 1))
    assert not roster.update(bo.id, consent=None, **ME).has_template
    assert list(roster.store.templates()) == []


def test_things_expire_only_by_a_trusted_clock(roster, monkeypatch):
    ada, later = enrol(roster, "Ada"), time.time() + 31 * DAY
    roster.site.configure(Retention(template_days=30, log_days=30), **ME)
    expire(roster, later - 2 * DAY)
    assert roster.template(ada.id) == b"face"
    monkeypatch.setattr(time, "time", lambda: later)
    expire(roster, None)
    assert roster.template(ada.id) is None
    assert (len(list(roster.store.templates())), roster.vault.verify_log()) == (1, 3)
    expire(roster, later)
    assert list(roster.store.templates()) == []
    assert not roster.get(ada.id).has_template
    assert "enrolled" not in roster.vault.log.events()
    assert roster.vault.verify_log() > 0


def test_a_newcomer_has_every_door_unless_groups_are_named(roster):
    assert roster.add({"name": "Ann"}, **ME).every_door
    cy = roster.add({"name": "Cy", "groups": ["staff"]}, **ME)
    assert not cy.every_door
    assert not roster.update(cy.id, groups=[], **ME).every_door


def test_a_schedule_in_use_stays(roster):
    roster.schedules.set(Schedule.parse("Office", "Mon 08:00-09:00"), **ME)
    ada = roster.add({"name": "Ada", "schedule": "office"}, **ME)
    roster.schedules.set(Schedule.parse("Office", "Tue 08:00-09:00"), **ME)
    assert roster.schedules.get(ada.schedule).hours == "Tue 08:00-09:00"
    with pytest.raises(PeopleError, match="give them another"):
        roster.schedules.remove("OFFICE", **ME)
    roster.update(ada.id, schedule=None, **ME)
    roster.schedules.remove("OFFICE", **ME)
    assert roster.schedules.all() == []


class TestRecordsOwnedElsewhere:
    @pytest.fixture
    def hub(self, tmp_path):
        with new_roster(tmp_path / "hub") as hub:
            yield hub

    @pytest.fixture
    def copy(self, roster):
        return replica.Replica(roster, "hub", **ME)

    def test_they_work_here_and_change_only_there(self, roster, hub, copy):
        ada = enrol(hub, "Ada", cards=["1"], pin="1234", suspended=True)
        roster.add({"name": "Visitor", "cards": ["1"]}, **ME)
        roster.pins.trust("hub", hub.pins.own_key())
        assert copy.put(replica.export(hub, ada.id))
        assert roster.by_card("1").id == roster.by_pin("1234").id == ada.id
        assert (roster.template(ada.id), copy.ids()) == (b"face", {ada.id})
        for change in ({"cards": ["2"]}, {"suspended": False}):
            with pytest.raises(PeopleError, match="change them there"):
                roster.update(ada.id, **change, **ME)
        with pytest.raises(PeopleError, match="change them there"):
            roster.remove(ada.id, **ME)

    def test_a_suspension_here_survives_a_sync_and_a_spell_away(self, roster, hub, copy):
        ada = enrol(hub, "Ada")
        copy.put(replica.export(hub, ada.id))
        roster.update(ada.id, suspended=True, **ME)
        hub.update(ada.id, name="Ada King", **ME)
        copy.put(replica.export(hub, ada.id))
        assert roster.by_name("Ada King").suspended
        copy.remove(ada.id)
        assert (len(roster), list(roster.store.templates())) == (0, [])
        copy.put(replica.export(hub, ada.id))
        assert roster.get(ada.id).suspended
        assert not roster.update(ada.id, suspended=False, **ME).suspended

    def test_an_adapted_template_stays_until_a_new_enrolment(self, roster, hub, copy):
        ada = enrol(hub, "Ada")
        copy.put(replica.export(hub, ada.id))
        roster.adapt(ada.id, b"face", b"adapted")
        hub.update(ada.id, cards=["5"], **ME)
        copy.put(replica.export(hub, ada.id))
        assert roster.template(ada.id) == b"adapted"
        hub.set_template(ada.id, b"new", bundle_id=None, **ME)
        copy.put(replica.export(hub, ada.id))
        assert roster.template(ada.id) == b"new"

    def test_a_template_of_another_bundle_is_held_back(self, roster, hub, copy):
        ada = enrol(hub, "Ada")
        assert not copy.put(replica.PersonRecord(ada, b"face", "another"))
        assert not roster.get(ada.id).has_template
        assert copy.put(replica.export(hub, ada.id))
        assert roster.template(ada.id) == b"face"
