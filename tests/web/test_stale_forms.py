"""A form from a page that was opened before someone else's change."""

from datetime import date

import pytest

from facegate.fleet.hub.registry import Registry
from facegate.schedule import Schedule
from facegate.vault import Lockout
from tests.support.command import Facegate
from tests.support.web import photos

# Forms that overwrite nothing: they read, add something new, or only take away.
NEVER_STALE = {
    "account.sign_out",
    "account.set_up",
    "account.change_password",
    "access.invite",
    "access.remove_admin",
    "access.cancel_code",
    "access.add_application",
    "access.remove_application",
    "access.connect_screen",
    "access.add_token",
    "access.remove_token",
    "alerts.add",
    "alerts.remove",
    "alerts.send_test",
    "attendance.export",
    "backups.back_up",
    "set_up.add",
    "door.lockdown",
    "health.remove",
    "health.repair",
    "faces.delete",
    "door.unpair",
    "invitations.cancel",
    "log.export",
    "log.verify",
    "people.add",
    "people.add_card",
    "people.export",
    "people.remove",
    "people.revoke_card",
    "people.suspend",
    "spreadsheets.export",
    "groups.remove_door",
    "visitors.add",
    "visitors.end",
    "visitors.issue_code",
}


@pytest.mark.parametrize("hub", [False, True])
def test_every_form_that_overwrites_carries_a_version(console, hub, tmp_path):
    ada = console.add("Ada Sample", cards=["7"])
    console.roster.vault.lockouts.set(ada.id, Lockout(5, 0.0))
    console.roster.schedules.set(Schedule.parse("Office", "daily 08:00-09:00"), actor="test")
    ids = {"person_id": ada.id}
    if hub:
        cli = Facegate(console.roster.state)
        code = Facegate(tmp_path / "door").ok("fleet", "join").out.strip()
        cli.ok("fleet", "pair", "Lab", code, "--groups", "staff")
        console.post("/site/lockdown")  # So that there is a lockdown to release.
        ids["door_id"] = Registry(console.roster).named("Lab").id
    urls = console.app.url_map.bind("localhost")
    pages = [
        urls.build(rule.endpoint, {name: ids[name] for name in rule.arguments})
        for rule in console.app.url_map.iter_rules()
        if "GET" in rule.methods and rule.arguments <= set(ids)
    ]
    bare = {
        urls.match(action.partition("?")[0], "POST")[0]
        for page in pages
        # An import shows its own check of each change.
        if "import" not in page and console.client.get(page).status_code == 200
        for action, fields in console.forms(page)
        if not {"version", "new"} & set(fields)
    }
    assert bare - NEVER_STALE == set()
    assert "people.add_card" in bare
    assert ("door.unpair" in bare) == hub


@pytest.mark.parametrize("action", ["/schedules", "/schedules/remove"])
def test_a_schedule(console, action):
    console.post("/schedules", name="Office", hours="daily 08:00-18:00")
    stale = next(fields for _, fields in console.forms("/schedules") if "name" in fields)
    console.post("/schedules", hours="daily 09:00-10:00", **stale)
    assert "meanwhile" in console.refusal(action, 409, hours="daily 08:00-20:00", **stale)
    assert "09:00-10:00" in console.roster.schedules.get("Office").hours


def test_the_first_person_of_the_set_up_is_not_added_or_changed_twice(console):
    console.post("/settings/door/you", name="Ada Sample", card="7")
    first = console.roster.named("Ada Sample")
    assert "already" in console.refusal("/settings/door/you", name="Ada Sample", card="8")
    assert console.roster.all() == [first]


def test_retention(console):
    stale = console.form("/settings", "/settings/retention")
    console.post("/settings/retention", require_consent="on", **stale)
    assert "meanwhile" in console.refusal("/settings/retention", 409, log_days="9", **stale)
    assert console.roster.site.settings.require_consent


@pytest.mark.parametrize(
    ("action", "sent", "meanwhile"),
    [
        ("pin", {"pin": "4809"}, {"pin": "7316"}),
        ("consent", {"consent": "2026-01-31"}, {"consent": None}),
    ],
)
def test_a_persons_pin_and_consent(console, action, sent, meanwhile):
    ada = console.add("Ada Sample")
    here = f"/people/{ada.id}"
    stale = console.form(here, f"{here}/{action}")
    changed = console.roster.update(ada.id, actor="test", **meanwhile)
    assert "meanwhile" in console.refusal(f"{here}/{action}", 409, **sent, **stale)
    assert console.roster.get(ada.id) == changed


def test_an_enrolment_after_consent_was_withdrawn(workstation, faces):
    ada = workstation.add("Ada Sample", consent=date(2026, 1, 31))
    here = f"/people/{ada.id}/face"
    stale = workstation.form(here, f"{here}/photos")
    workstation.roster.update(ada.id, actor="test", consent=None)
    assert "meanwhile" in workstation.refusal(
        f"{here}/photos", 409, photos=photos(faces[1][:3]), **stale | {"consent": "on"}
    )
    unticked = workstation.form(here, f"{here}/photos")
    assert "withdrew their consent" in workstation.refusal(
        f"{here}/photos", photos=photos(faces[1][:3]), **unticked
    )
    assert not workstation.roster.get(ada.id).has_template


def test_lifting_one_suspension_does_not_lift_the_next(console):
    ada = console.add("Ada Sample", suspended=True)
    here = f"/people/{ada.id}"
    stale = console.form(here, f"{here}/suspension")
    console.post(f"{here}/suspension", **stale)
    console.post(f"{here}/suspension", state="on")
    assert "meanwhile" in console.refusal(f"{here}/suspension", 409, **stale)
    assert console.roster.get(ada.id).suspended
