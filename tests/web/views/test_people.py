"""Managing people and schedules, on a machine with no door."""

from datetime import date

import pytest
from msgspec.structs import replace

from facegate.formats.dates import today
from facegate.records.person import PlainDetails
from facegate.schedule import Schedule
from facegate.vault import Lockout, LogEntry
from tests.support.state import fill_people, name
from tests.support.web import photos, upload

MARKUP = "\"><img src=x onerror=alert(1)>{{7*7}}'"


def version(console, person):
    return console.form(f"/people/{person.id}", f"/people/{person.id}")["version"]


def test_a_person_from_first_to_last_with_each_change_under_its_maker(console):
    roster = console.roster
    console.post("/schedules", name="Office", hours="Mon-Fri 08:00-18:00")
    added = console.post(
        "/people/new", name="Zoë Sample", card="0042", groups="Staff, lab", confirmed=""
    )
    person = roster.by_card("42")
    here = f"/people/{person.id}"
    assert added.location == f"{here}/face"
    assert person.groups == ("lab", "staff")
    details = {"name": "Zoë Example", "valid_until": "2031-05-06", "schedule": "Office"}
    console.post(here, version=version(console, person), long_unlock="on", **details)
    console.post(f"{here}/cards", card="77")
    console.post(f"{here}/cards/revoke", card="0042")
    console.post(f"{here}/pin", pin="480913")
    console.post(f"{here}/consent", consent="2026-01-31")
    console.post(f"{here}/suspension", state="on")
    person = roster.get(person.id)
    assert (person.name, person.cards, person.groups) == ("Zoë Example", ("77",), ())
    assert (person.valid_until, person.consent) == (date(2031, 5, 6), date(2026, 1, 31))
    assert (person.schedule, person.long_unlock, person.suspended) == ("Office", True, True)
    assert roster.check_pin(person, "480913")
    assert "480913" not in console.page(here)
    assert console.post(f"{here}/export").json["person"]["name"] == "Zoë Example"

    assert "type their name" in console.refusal(f"{here}/erase", confirm="Zoë")
    console.post(f"{here}/erase", confirm="zoë example")
    assert console.client.get(here).status_code == 404
    assert "Zoë" not in console.text("/log")
    assert roster.vault.verify_log()
    assert {actor for _, actor in console.events()} == {"console:maria"}
    assert [event for event, _ in console.events()].count("person_changed") == 6


def test_a_stale_form_cannot_undo_an_end_date(console):
    person = console.add("Ada Sample")
    stale = version(console, person)
    console.roster.update(person.id, actor="test", valid_until=date(2020, 1, 1))
    assert "meanwhile" in console.refusal(f"/people/{person.id}", 409, name="Ada", version=stale)
    assert "Expired" in console.text("/people")


def test_a_clash_names_its_cause(console):
    console.add("Ada Sample", cards=["7"])
    assert "belongs to Ada Sample" in console.refusal("/people/new", name="Ben", card="007")
    assert len(console.roster) == 1


def test_search_groups_and_pages(console):
    fill_people(console.roster, 120)
    assert "101 to 120 of 120 people" in console.text("/people", start=100)
    assert "6 people" in console.text("/people", group="group3")
    for query in ("bjorn person000001", "10000001"):
        assert f"{name(1)} 10000001" in console.text("/people", q=query)


def test_markup_in_a_name_stays_text_on_every_page(console):
    console.roster.schedules.set(Schedule.parse(MARKUP, "daily 08:00-09:00"), actor="test")
    person = console.add(MARKUP, groups=[MARKUP], schedule=MARKUP)
    denial = LogEntry("denied", person.id, MARKUP, {"reason": "no_match", MARKUP: MARKUP})
    console.roster.vault.log.extend([denial] * 5)
    console.post(f"/people/{person.id}/suspension")
    pages = ["/", "/people", "/schedules", "/log", "/health/denials", "/people/new"]
    for path in [*pages, f"/people/{person.id}", f"/people/{person.id}/face"]:
        page = console.page(path, q=MARKUP, person=MARKUP)
        assert "&lt;img src=x onerror=alert(1)&gt;{{7*7}}" in page, path
        assert "<img src=x" not in page, path
    error = console.client.post("/people/new", data={"csrf": console.session.csrf, "name": MARKUP})
    assert "&lt;img" in error.text
    assert "<img src=x" not in error.text


def test_a_record_from_the_sites_roster_can_only_be_suspended(console):
    person = replace(console.add("Ada Sample", cards=["7"]), owner="hub")
    console.roster.store.put(person)
    here = f"/people/{person.id}"
    assert "From the site's roster" in console.text("/people")
    page = console.text(here)
    assert "can only be suspended" in page
    assert not any(word in page for word in ("Revoke", "Erase this", "Save"))
    for path in ("cards/revoke", "erase", "face/delete", "face/camera"):
        assert "change them there" in console.refusal(
            f"{here}/{path}", card="7", confirm=person.name
        )
    console.post(f"{here}/suspension", state="on")
    assert console.roster.get(person.id).suspended


def test_a_lockout_shows_and_clears(console):
    person = console.add("Ada Sample")
    console.roster.vault.lockouts.set(person.id, Lockout(5, 0.0))
    assert "5 failed attempts" in console.text(f"/people/{person.id}")
    console.post(f"/people/{person.id}/lockout")
    assert console.roster.vault.lockouts.get(person.id) is None


def test_schedules(console):
    form = {"name": "Nights", "hours": "Sun 22:00-06:00\r\nHolidays 10:00-12:00"}
    console.post("/schedules", new="", holidays="25 Dec 2030\r\n2030-01-01\r\n", **form)
    assert console.roster.schedules.get("nights").holidays == (date(2030, 1, 1), date(2030, 12, 25))
    assert '<rect x="0" width="360"' in console.page("/schedules")  # Monday's small hours.
    assert "edit it" in console.refusal("/schedules", new="", **form)
    assert "write hours like" in console.refusal("/schedules", name="Days", hours="mornings")
    person = console.add("Ada Sample", schedule="Nights")
    assert "give them another" in console.refusal("/schedules/remove", name="Nights")
    console.roster.remove(person.id, actor="test")
    console.post("/schedules/remove", name="Nights")
    assert not console.roster.schedules.all()


def test_enrolment_from_photos_with_consent_and_the_duplicate_check(workstation, faces):
    console, roster = workstation, workstation.roster
    console.post("/settings/retention", require_consent="on")
    ada, twin = console.add("Ada Sample"), console.add("Twin Sample", consent=today())
    path = f"/people/{ada.id}/face/photos"
    assert "choose 1 to 20" in console.refusal(path, consent="on").lower()
    assert "without consent" in console.refusal(path, photos=photos(faces[1][:3]))
    console.post(path, consent="on", photos=[*photos(faces[1][:3]), upload(b"%PDF", "cv.pdf")])
    assert "Face enrolled. One is left out: cannot read cv.pdf" in console.text(f"/people/{ada.id}")
    assert roster.get(ada.id).consent == today()

    path = f"/people/{twin.id}/face/photos"
    refusal = console.refusal(path, photos=photos(faces[1][3:6]))
    assert "already enrolled as Ada Sample" in refusal
    assert "--" not in refusal
    console.post(path, photos=photos(faces[1][3:6]), allow_duplicate="on")
    assert ("duplicate_allowed", "console:maria") in console.events()

    console.post(f"/people/{ada.id}/consent", withdraw="")
    console.post(f"/people/{twin.id}/face/delete")
    assert not list(roster.store.templates())


@pytest.mark.parametrize("path", ["/doors/here/unlock", "/doors/here/read-card"])
def test_what_needs_a_door_says_that_there_is_none(console, path):
    assert "No door is running" in console.refusal(path, 503)
    assert "No door is running here" in console.text("/")


@pytest.mark.parametrize(
    ("details", "label", "why"),
    [
        ({}, "No card", "they have no card"),
        ({"cards": ["7"]}, "No face", "they have no face enrolled"),
        ({"cards": ["7"], "valid_until": date(2020, 1, 1)}, "Expired", "their last day has passed"),
    ],
)
def test_lifting_a_suspension_says_what_still_keeps_them_out(console, details, label, why):
    here = f"/people/{console.add('Ada Sample', suspended=True, **details).id}"
    console.post(f"{here}/suspension", state="off")
    assert f"They cannot get in now: {why}." in console.text(here)
    assert label in console.text("/people")


def test_consent_cannot_be_dated_in_the_future(console):
    here = f"/people/{console.add('Ada Sample').id}"
    assert "in the future" in console.refusal(f"{here}/consent", consent="2099-01-01")


def test_a_damaged_face_is_given_as_the_reason(console):
    ada = console.add("Ada Sample", cards=["7"])
    console.roster.set_template(ada.id, b"template", bundle_id=None, actor="test")
    damage = "UPDATE records SET sealed = zeroblob(64) WHERE space = 'template'"
    console.roster.vault.people_database.run(damage)
    assert "Damaged record" in console.text("/people")
    assert "their face or their schedule is damaged" in console.text(f"/people/{ada.id}")


def test_the_form_has_a_field_for_every_plain_detail(console):
    """Saving a form that lacked one would clear it."""
    page = console.page(f"/people/{console.add('Ada Sample').id}")
    assert [key for key in PlainDetails.__annotations__ if f'name="{key}"' not in page] == []
