import re
import subprocess
import sys
from datetime import date
from pathlib import Path

import pytest

import facegate
from facegate.errors import FacegateError
from facegate.fleet.hub.registry import Registry
from facegate.operations import groups, lockouts, people
from facegate.operations import pairing as fleet
from facegate.operations.auth import administrators, kiosk
from facegate.operations.recovery import backup
from facegate.records import Roster
from facegate.records.door.door_store import DoorStore
from facegate.schedule import Schedule
from facegate.vault import Lockout, archive
from facegate.vault.sealing import Sealer
from tests.support.command import Facegate
from tests.support.site_access import denial
from tests.support.state import new_roster, sql

ME = {"actor": "test"}
SECRET = "plum kettle under snow"


@pytest.fixture(autouse=True)
def _quick_hashes(monkeypatch):
    monkeypatch.setattr(archive, "_sealer", lambda *_: Sealer(bytes(32)))


def back_up(roster, name="backup"):
    backup.back_up(roster, path := roster.state.with_name(name), SECRET, **ME)
    return path


def restore(path, state):
    return Facegate(state).ok("restore", path, "--replace", "--yes", stdin=SECRET).out


def add(roster, name, **details):
    person = people.add(roster, {"name": name} | details, **ME)
    return roster.set_template(person.id, name.encode(), bundle_id=None, **ME).id


def test_a_restore_keeps_everything_that_was_taken_away_since(state):
    with new_roster(state) as roster:
        ann = add(roster, "Ann", cards=["1", "2"], pin="2468", groups=["lab", "staff"])
        bo, cy, di = add(roster, "Bo"), add(roster, "Cy"), add(roster, "Di")
        for user in "eve", "sam":
            administrators.set_password(roster, user, SECRET, **ME)
        token = kiosk.add(roster, "till", **ME)
        screen = kiosk.screen_link(roster, None, **ME).partition("=")[2]
        path = back_up(roster)

        people.revoke_card(roster, ann, "1", **ME)
        narrower = {"pin": None, "groups": ["staff"], "valid_until": date(2030, 1, 1)}
        people.update(roster, ann, narrower | {"consent": None, "name": "Anne"}, **ME)
        people.suspend(roster, bo, **ME)
        people.remove(roster, cy, **ME)
        DoorStore(roster).record([], {di: Lockout(5)})
        DoorStore(roster).save_lockdown(True)
        administrators.remove(roster, "eve", **ME)
        kiosk.remove(roster, "till", **ME)
        kiosk.screen_link(roster, None, **ME)
        add(roster, "Newcomer")

    said = restore(path, state)
    assert "Still erased: 1 person" in said
    assert "Kept as it is now: Bo (suspended)." in said
    assert "still locked down" in said
    with Roster.open(state) as roster:
        assert [person.name for person in roster.all()] == ["Anne", "Bo", "Di"]
        person = roster.get(ann)
        assert (person.cards, person.groups, person.has_pin) == (("2",), ("staff",), False)
        assert person.valid_until == date(2030, 1, 1)
        assert (roster.template(ann), roster.template(di)) == (None, b"Di")
        assert roster.revocations.of(ann).consent_withdrawn
        assert roster.get(bo).suspended
        assert DoorStore(roster).lockdown
        assert lockouts.failures(roster) == {di: 5}
        assert administrators.names(roster) == ["sam"]
        assert kiosk.application(roster, token) is kiosk.screen(roster, screen) is None
        roster.vault.verify_log()


@pytest.mark.parametrize("machine", ["state", "replacement"])
def test_the_right_backup_after_one_that_was_too_old_loses_nothing(state, machine):
    with new_roster(state) as roster:
        ann = add(roster, "Ann")
        old = back_up(roster, "old")
        people.update(roster, ann, {"cards": ["1"], "groups": ["lab"]}, **ME)
        add(roster, "Bo", cards=["2"])
        right, everyone = back_up(roster, "right"), roster.all()
    for path in old, right:
        restore(path, state.with_name(machine))
    with Roster.open(state.with_name(machine)) as roster:
        assert roster.all() == everyone


def test_a_second_restore_admits_nobody_who_had_changed_before_the_first_dropped_them(state):
    with new_roster(state) as roster:
        old = back_up(roster, "old")
        ann, bo = add(roster, "Ann", cards=["1"]), add(roster, "Bo")
        later = back_up(roster, "later")
        people.update(roster, ann, {"cards": []}, **ME)
        people.remove(roster, bo, **ME)
    for path in old, old, later:
        restore(path, state)
    with Roster.open(state) as roster:
        assert [(p.name, p.suspended) for p in roster.all()] == [("Ann", True)]


def test_faces_that_only_a_new_network_deleted_come_back(state):
    with new_roster(state) as roster:
        ann, path = add(roster, "Ann"), back_up(roster)
        roster.delete_template(ann, reason="new_network", **ME)
    restore(path, state)
    with Roster.open(state) as roster:
        assert roster.template(ann) == b"Ann"


def test_an_unpaired_door_stays_unpaired(state):
    with new_roster(state) as hub, new_roster(state.with_name("door")) as door:
        fleet.pair(hub, "Stolen", str(fleet.join(door, **ME)), None, **ME)
        path = back_up(hub)
        fleet.unpair(hub, "Stolen", **ME)
    restore(path, state)
    with Roster.open(state) as hub:
        assert [door.unpaired for door in Registry(hub).all()] == [True]


def set_hours(roster, **schedules):
    for name, hours in schedules.items():
        roster.schedules.set(Schedule.parse(name, hours), **ME)


def test_narrowed_hours_stay_and_widened_ones_do_not(state):
    with new_roster(state) as roster:
        set_hours(roster, Day="Mon-Fri 08:00-18:00", Night="Sat 22:00-06:00")
        path = back_up(roster)
        set_hours(roster, Day="Mon-Fri 09:00-18:00", Night="Sat-Sun 21:00-06:00")
    assert "Kept as it is now: the schedule Day.\nRestored" in restore(path, state)
    with Roster.open(state) as roster:
        hours = [schedule.hours for schedule in roster.schedules.all()]
        assert hours == ["Mon-Fri 09:00-18:00", "Sat 22:00-06:00"]


@pytest.mark.parametrize("paired", [False, True])
def test_a_group_stays_off_a_door_and_within_its_hours(state, paired):
    with new_roster(state) as roster, new_roster(state.with_name("door")) as other:
        if door := "Lab" if paired else None:
            fleet.pair(roster, door, str(fleet.join(other, **ME)), ["staff", "temps"], **ME)
        else:
            roster.site.set_grants({"staff": None, "temps": None})
        path, streams = back_up(roster), {each.stream for each in Registry(roster).all()}
        set_hours(roster, Day="Mon-Fri 08:00-18:00")
        groups.remove_door(roster, "temps", door, **ME)
        groups.set_door(roster, "staff", door, "Day", **ME)
        groups.set_door(roster, "new", door, None, **ME)
    assert "Kept as it is now" in restore(path, state)
    with Roster.open(state) as roster:
        listed = [(group.name, *group.doors.values()) for group in groups.listing(roster)]
        assert listed == [("new", None), ("staff", "Day")]
        assert streams.isdisjoint(each.stream for each in Registry(roster).all())
        with pytest.raises(FacegateError, match="a group has the schedule"):
            roster.schedules.remove("Day", **ME)


def test_what_cannot_be_read_is_owned_up_to(state):
    with new_roster(state) as roster:
        ann, bo = add(roster, "Ann"), add(roster, "Bo")
        path = back_up(roster)
        people.update(roster, ann, {"valid_until": date(2030, 1, 1)}, **ME)
    for person in ann, bo:  # Bo's record has not changed, so the backup's copy is exact.
        sql(state / "people.db", "UPDATE records SET sealed = zeroblob(40) WHERE name = ?", person)
    assert "could not all be read" in restore(path, state)
    with Roster.open(state) as roster:
        assert (roster.get(ann).suspended, roster.get(bo).suspended) == (True, False)
    (state / "device.key").unlink()
    assert "could not all be read" in restore(path, state)


def test_a_removed_schedule_stays_removed_whichever_backup_comes_next(state):
    with new_roster(state) as roster:
        first = back_up(roster, "first")
        set_hours(roster, Open="Mon-Fri 08:00-18:00", Night="Sat 22:00-06:00")
        ann = roster.add({"name": "Ann", "schedule": "Open"}, **ME).id
        groups.set_door(roster, "staff", None, "Open", **ME)
        second = back_up(roster, "second")
        roster.update(ann, schedule=None, **ME)
        groups.set_door(roster, "staff", None, None, **ME)
        roster.schedules.remove("Open", **ME)
    assert "the schedule Open (removed)." in restore(second, state)
    with Roster.open(state) as roster:
        assert (roster.get(ann).schedule, roster.site.grants["staff"]) == (None, None)
    restore(first, state)
    restore(second, state)
    with Roster.open(state) as roster:
        assert [schedule.name for schedule in roster.schedules.all()] == ["Night"]


def test_a_restore_says_what_became_of_visits_and_codes(state):
    cli = Facegate(state)
    with new_roster(state) as roster:
        cli.ok("visitors", "add", "Wen", "--until", "5h", "--card", "6")
        cli.ok("visitors", "code", "Van", "--until", "2h")
        path = back_up(roster)
    cli.ok("visitors", "change", "Wen", "--until", "1h")
    assert "Wen (visit).\nVoid, so issue again: 1 code" in restore(path, state)
    assert "void since a restore" in cli.ok("visitors", "list").out


def test_alert_destinations_retention_and_the_need_for_consent_stay_as_they_are_now(state):
    cli = Facegate(state)
    with new_roster(state) as roster:
        cli.ok("alerts", "add", "agency", "--webhook", "--names", stdin="http://127.0.0.1:9/a\n")
        cli.ok("settings", "--template-days", 900)
        path = back_up(roster)
    cli.ok("alerts", "remove", "agency")
    cli.ok("alerts", "add", "office", "--webhook", stdin="http://127.0.0.1:9/b\n")
    cli.ok("settings", "--template-days", 30, "--log-days", 60, "--require-consent")
    settings = cli.ok("settings").out
    assert "alert destinations, retention and the need for consent stay" in restore(path, state)
    assert [d["name"] for d in cli.ok("alerts", "list", "--json").json["destinations"]] == [
        "office"
    ]
    assert cli.ok("settings").out == settings


def test_a_newer_backup_on_a_new_machine_brings_its_tokens_but_none_that_was_removed_there(state):
    cli, new = Facegate(state), Facegate(state.with_name("new"))
    with new_roster(state) as roster:
        for name in "ended", "removed":
            cli.ok("kiosk", "add", name)
        old = back_up(roster, "old")
        cli.ok("kiosk", "remove", "ended")
        cli.ok("kiosk", "add", "later")
        cli.ok("people", "add", "Ann", "--pin", stdin="2468\n")
        right = back_up(roster, "right")
    restore(old, new.state)
    new.ok("kiosk", "remove", "removed")
    restore(right, new.state)
    with Roster.open(new.state) as roster:
        assert (kiosk.applications(roster), roster.by_pin("2468").name) == (["later"], "Ann")


def test_every_kind_of_record_declares_what_a_restore_does_with_it():
    """In a process of its own, which knows only the kinds that the guard imports."""
    ask = "from facegate.operations.recovery import guard\n"
    ask += "for kind in guard.kinds(): print(kind.space, kind.name or '')"
    said = subprocess.run([sys.executable, "-c", ask], capture_output=True, text=True, check=True)
    known = {tuple(line.split()) for line in said.stdout.splitlines()}
    source = "".join(path.read_text() for path in Path(facegate.__file__).parent.rglob("*.py"))
    source = re.sub(r'""".*?"""', "", source, flags=re.S)
    declared = {(space,) for space in re.findall(r'\bTable\(\s*"([\w-]+)"', source)}
    declared |= set(re.findall(r'\bSingle\(\s*"([\w-]+)",\s*"([\w-]+)"', source))
    assert ("person",) in declared
    assert declared <= known
    assert set(re.findall(r'\.records\("([\w-]+)"\)', source)) <= {space for space, *_ in known}


def test_someone_who_has_moved_group_keeps_the_new_one_and_gains_no_hour(state):
    cli = Facegate(state)
    with new_roster(state) as roster:
        set_hours(roster, Days="Mon-Fri 08:00-18:00", Evenings="Mon-Fri 18:00-22:00")
        for group, schedule in ("staff", "Days"), ("cleaners", "Evenings"):
            cli.ok("groups", "set", group, "--schedule", schedule)
        cy, path = add(roster, "Cy", groups=["staff"]), back_up(roster)
    cli.ok("people", "edit", "Cy", "--groups", "cleaners")
    assert "Kept as it is now: Cy (groups)." in restore(path, state)
    with Roster.open(state) as roster:
        times = "2035-03-05 09:00", "2035-03-05 19:00", "2035-03-10 09:00"  # The last a Saturday.
        assert [denial(roster, cy, time) is None for time in times] == [False, True, False]


def test_an_erasure_that_only_the_backup_knows_of_stands(state):
    with new_roster(state) as roster:
        ann, old = add(roster, "Ann"), back_up(roster, "old")
        people.remove(roster, ann, **ME)
        right = back_up(roster, "right")
    new = Facegate(state.with_name("new"))
    restore(old, new.state)
    new.ok("people", "edit", "Ann", "--card", "5")
    restore(right, new.state)
    assert new.people() == {}
