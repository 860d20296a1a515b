import io
import queue
from functools import partial

import pytest

from facegate import read_image
from facegate.access.messages import LookUp, LookUpResult
from facegate.daemon.door import periodic
from facegate.daemon.door.lookup import load_state, look_up
from facegate.errors import FacegateError
from facegate.matching.bundle import Bundle
from facegate.operations import bundles, keys, log, people, schedules, settings
from facegate.operations.recovery import backup, damage
from facegate.records import Roster
from facegate.records.door.door_store import DoorStore
from facegate.records.expiry import apply_retention
from facegate.records.faces.gallery_cache import GalleryCache
from facegate.records.integrity import DamageScan
from facegate.schedule import Schedule
from facegate.vault import Lockout
from tests.support.command import Facegate
from tests.support.damage import flip
from tests.support.state import new_roster, sql
from tests.support.web import Console, upload

ME = {"actor": "test"}
PASSPHRASE = "plum kettle under snow"


@pytest.fixture
def ann(roster):
    schedules.save(roster, "Office", "daily 0:00-24:00", **ME)
    settings.change(roster, {"log_days": 30}, **ME)
    roster.site.set_grants({"staff": None})
    DoorStore(roster).save_lockdown(True)
    for name, card in ("Bob", "2"), ("Ann", "9"):
        person = people.add(
            roster, {"name": name, "cards": [card], "pin": card * 4, "groups": ["staff"]}, **ME
        )
        roster.set_template(person.id, b"a face" * 9, bundle_id=None, **ME)
    return people.update(roster, person.id, {"cards": ["1"], "schedule": "Office"}, **ME).after


def everything(state):
    return sql(state / "people.db", "SELECT space, name FROM records WHERE live")


def cardholder(roster, card):
    return look_up(roster, LookUp(1, card=card)).cardholder


def test_a_flipped_bit_in_any_record_is_found_stops_nobody_else_and_is_repaired(roster, ann):
    cli, bob = Facegate(roster.state), roster.named("Bob")
    records = [each for each in everything(roster.state) if each[1] != bob.id]
    assert {"person", "template", "schedule", "site", "door", "secret"} <= dict(records).keys()
    for space, name in records:
        before = roster.vault.records(space).get(name)
        flip(roster.state, space, name)
        assert [each["id"] for each in cli.run("damage", "list", "--json").json] == [
            f"{space}/{name}"
        ]
        assert "Bob" in cli.people()
        assert cardholder(roster, "2").has_face
        assert DoorStore(roster).lockdown
        log.export(roster, io.StringIO(), log.select(), **ME)
        if space == "schedule":
            assert cardholder(roster, "1").schedule == Schedule("Office", ())
        elif space in ("person", "template"):
            assert look_up(roster, LookUp(1, card="1")) == LookUpResult(1, None, unreadable=True)
        assert "Repaired 1 record" in cli.ok("damage", "repair").out
        assert roster.vault.records(space).get(name) == before
    assert cli.ok("damage", "list").out == "No record is damaged.\n"


def test_the_door_holds_an_alarm_until_the_repair(roster, ann):
    flip(roster.state, "template", ann.id)
    faults, scan = queue.SimpleQueue(), DamageScan(roster)
    with periodic.repeating(0.01, lambda: periodic.check_records(scan, faults.put)):
        assert faults.get(timeout=20).problem == "damage in 1 record (template)"
        damage.repair(roster, **ME)
        while faults.get(timeout=20).problem:
            pass


def test_doctor_finds_damage_and_a_hub_logs_it_once(roster, ann, tmp_path):
    (config := tmp_path / "door.toml").write_text('camera.source = "no-frames"')
    flip(roster.state, "person", ann.id)
    assert "damage in 1 record" in Facegate(roster.state).run("doctor", "--config", config).out
    apply_retention(roster)
    apply_retention(roster)
    assert len(log.page(roster, log.select(events=["record_damaged"]), 5)) == 1


def test_damage_survives_a_backup_and_a_new_key_and_never_turns_into_absence(roster, ann, tmp_path):
    flip(roster.state, "person", ann.id, 3)
    flip(roster.state, "site", "grants", 3)
    backup.back_up(roster, tmp_path / "b", PASSPHRASE, **ME)
    backup.restore(tmp_path / "b", PASSPHRASE, tmp_path / "copy", **ME)
    keys.rotate(tmp_path / "copy", **ME)
    with Roster.open(tmp_path / "copy") as copy:
        assert [each.id for each in damage.find(copy)] == [f"person/{ann.id}", "site/grants"]
        assert [person.name for person in copy.all()] == ["Bob"]
        assert look_up(copy, LookUp(1, card="2")) == LookUpResult(1, None, unreadable=True)
        damage.remove(copy, "site/grants", **ME)
        assert not cardholder(copy, "2").of_this_door


def test_a_backup_repairs_only_what_has_not_changed_since(roster, ann, tmp_path):
    backup.back_up(roster, tmp_path / "b", PASSPHRASE, **ME)
    bob = people.suspend(roster, roster.named("Bob").id, **ME)
    for person in ann, bob:
        flip(roster.state, "person", person.id, 3)
    repaired, [left] = damage.repair(roster, tmp_path / "b", PASSPHRASE, **ME)
    assert (repaired, left.id) == ([f"person/{ann.id}"], f"person/{bob.id}")
    assert roster.by_card("1") == ann

    assert "add them again" in Facegate(roster.state).ok("damage", "remove", left.id).out
    assert (damage.find(roster), roster.store.template(bob.id)) == ([], None)
    with pytest.raises(FacegateError, match="no damaged record"):
        damage.remove(roster, f"person/{ann.id}", **ME)


def test_a_restore_over_a_damaged_record_undoes_no_suspension(roster, ann, tmp_path):
    backup.back_up(roster, tmp_path / "b", PASSPHRASE, **ME)
    people.suspend(roster, ann.id, **ME)
    flip(roster.state, "person", ann.id, 3)
    roster.vault.close()
    assert not backup.restore(tmp_path / "b", PASSPHRASE, roster.state, **ME).complete
    with Roster.open(roster.state) as restored:
        assert [person.suspended for person in restored.all()] == [True, False]


def test_a_damaged_lockout_locks_out_one_person(roster, ann, tmp_path):
    store = DoorStore(roster)
    store.save_lockouts({ann.id: Lockout(2)})
    for mend, after in (
        (partial(damage.repair, roster), {ann.id: Lockout(2)}),
        (
            partial(damage.remove, roster, f"lockout/{ann.id}"),
            {},
        ),
    ):
        sql(roster.state / "log.db", "UPDATE lockouts SET sealed = x'00'")
        assert [(each.person, each.count) for each in load_state(store).failures] == [(ann.id, 100)]
        assert [each.person for each in damage.find(roster)] == ["Ann"]
        backup.back_up(roster, tmp_path / "b", PASSPHRASE, **ME)
        mend(**ME)
        assert (store.lockouts(), damage.find(roster)) == (after, [])


def test_people_are_exported_past_a_damaged_record_and_it_is_removed_by_name(roster, ann):
    flip(roster.state, "person", ann.id)
    cli = Facegate(roster.state)
    assert "damage in 1 record" in cli.ok("people", "list").err
    file = roster.state.with_name("people.csv")
    assert "left out" in cli.ok("people", "export", file).err
    assert "Bob" in file.read_text()
    assert "Erased Ann" in cli.ok("people", "remove", "Ann").out
    assert damage.find(roster) == []


def test_an_import_goes_on_past_a_damaged_record(roster, ann):
    flip(roster.state, "person", ann.id)
    (file := roster.state.with_name("people.csv")).write_text("name,suspended\nAnn,no\nBob,yes")
    assert "row 2, Ann: left out" in Facegate(roster.state).ok("people", "import", file).out
    assert [(person.name, person.suspended) for person in roster.all()] == [("Bob", True)]


def test_a_lost_index_entry_is_rebuilt(roster, ann):
    sql(roster.state / "people.db", "DELETE FROM lookups WHERE name = ?", ann.id)
    assert roster.by_card("1") is None
    damage.repair(roster, **ME)
    assert roster.by_card("1") == ann


def test_a_damaged_revocation_or_lockdown_keeps_nothing_from_being_taken_away(roster, ann):
    flip(roster.state, "revocation", ann.id, 3)
    flip(roster.state, "door", "lockdown", 3)
    assert people.suspend(roster, ann.id, **ME).suspended
    assert DoorStore(roster).lockdown
    assert len(damage.find(roster)) == 2


def test_the_console_lists_repairs_and_removes(roster, ann, tmp_path):
    console, bob = Console(roster), roster.named("Bob")
    backup.back_up(roster, tmp_path / "b", PASSPHRASE, **ME)
    assert "Ann" in console.text("/people")
    flip(roster.state, "person", ann.id, 3)
    flip(roster.state, "template", bob.id, 3)
    for page in "/people", f"/people/{bob.id}", "/log", "/health/damage":
        assert "Bob" in console.text(page)
    assert "damage in 2 records" in console.text("/health")
    console.post("/health/damage/remove", record=f"template/{bob.id}")
    assert not roster.get(bob.id).has_template
    file = upload((tmp_path / "b").read_bytes(), "b")
    console.post("/health/damage/repair", backup=file, passphrase=PASSPHRASE)
    assert "No record is damaged" in console.text("/health/damage")


def test_a_new_bundle_and_the_gallery_pass_over_a_damaged_face(
    tmp_path, faces, verifier, live_bundle_path
):
    samples = [verifier.sample(read_image(photo)) for photo in faces[1][:5]]
    face = verifier.enrol(samples).to_bytes()
    with new_roster(tmp_path / "site", verifier.bundle) as roster:
        ann, bob = (people.add(roster, {"name": name}, **ME).id for name in ("Ann", "Bob"))
        for each in ann, bob:
            roster.set_template(each, face, bundle_id=verifier.bundle.id, **ME)
        flip(roster.state, "template", ann)
        assert len(GalleryCache(roster, verifier).current()) == 1
        bundles.install(roster, new := Bundle.read(live_bundle_path), **ME)
        damage.repair(roster, **ME)
        assert all(new.id.encode() in roster.template(each) for each in (ann, bob))


@pytest.mark.parametrize("space", ["revocation", "schedule"])
def test_damage_beside_a_person_lets_their_access_be_narrowed_and_never_widens_it(roster, space):
    cli = Facegate(roster.state)
    cli.ok("schedules", "set", "Day", "daily 08:00-18:00")
    cli.ok("people", "add", "Zed", "--card", "902", "--schedule", "Day", "--groups", "lab")
    cli.ok("people", "revoke-card", "Zed")
    zed = roster.named("Zed").id
    name = zed if space == "revocation" else next(iter(roster.vault.records(space).revisions()))
    flip(roster.state, space, name, 0b111)
    page = Console(roster).page(f"/people/{zed}")
    assert '<option value="Day" selected>' in page
    assert f"/people/{zed}/suspension" in page
    cli.ok("people", "edit", "Zed", "--valid-until", "2030-01-01")
