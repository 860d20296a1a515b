"""A week at a workshop of 60 people, with a hub and three doors, as its manager would run it.

Everything is real but the doors' hardware, whose cameras replay photos, and the clock. The spoof
check is off, since a replayed photo is a spoof.
"""

import re
import shutil
from types import SimpleNamespace

import pytest
from standardwebhooks import Webhook

from facegate import site_time
from tests.support.browser import act, press, shows, visit
from tests.support.receivers import hook, mail  # noqa: F401
from tests.support.waiting import wait_until
from tests.support.web import PASSWORD
from tests.support.workshop import Workshop, moment

# Name, group, and which of `faces` is theirs. Noor and Omar start this week, and have no photos.
CAST = {
    "Ada": ("makers", 2),
    "Ben": ("office", 1),
    "Cleo": ("cleaners", 3),
    "Dev": ("makers", 4),
    "Noor": ("makers", 5),
    "Omar": ("office", 6),
}
STAFF = 60
PHOTOGRAPHED = 16  # Of the others, so that the doors hold more faces than those of the cast.


@pytest.fixture
def week(tmp_path, bundle_path, faces, page, mail, hook, monkeypatch):  # noqa: F811
    monkeypatch.setattr(site_time, "kernel_synchronised", lambda: False)
    with Workshop(tmp_path, bundle_path) as site:
        yield Week(site, faces, page, mail, hook)
        for machine in site.hub, *site.doors:
            assert "Traceback" not in machine.journal.read_text()


def test_a_week_at_a_workshop_with_three_doors(week):
    week.sunday_the_site_is_set_up()
    week.monday_each_group_has_its_doors_and_hours()
    week.tuesday_reception_has_a_visitor_and_a_courier()
    week.wednesday_two_starters_enrol_and_a_card_is_lost()
    week.thursday_someone_leaves_while_a_door_is_offline()
    week.friday_a_door_is_forced_and_the_site_locks_down()
    week.saturday_the_hub_has_the_whole_week()


class Week:
    def __init__(self, site, faces, page, mail, hook):  # noqa: F811
        self.site, self.hub, self.it_is = site, site.hub, site.it_is
        self.faces, self.page, self.mail, self.hook = faces, page, mail, hook
        self.staff = {
            name: SimpleNamespace(
                number=f"E{n}", card=str(5000 + n), first_face=faces[face][0], face=faces[face][3]
            )
            for n, (name, (_, face)) in enumerate(CAST.items())
        }

    def comes(self, name, door):
        return door.attempt(self.staff[name].card, self.staff[name].face)

    def sunday_the_site_is_set_up(self):
        site, hub = self.site, self.hub
        self.front = site.pair(
            "Front",
            "office,makers,cleaners,visitors",
            'rules.open_hours = "Shop"\nhub.hold_open = true',
        )
        self.shop = site.pair("Machines", "makers,cleaners")
        self.yard = site.pair("Yard", "makers", "rules.courier_codes = true\nhub.unlock = true")

        hub.ok("schedules", "set", "Shop", "Mon 09:00-17:00; Fri 09:00-17:00")
        hub.ok("schedules", "set", "Shifts", "Mon-Fri 06:00-20:00")
        hub.ok("schedules", "set", "Evenings", "Mon-Fri 18:00-22:00")
        hub.ok("groups", "set", "makers", "--door", "Machines", "--schedule", "Shifts")
        for door in "Front", "Machines":
            hub.ok("groups", "set", "cleaners", "--door", door, "--schedule", "Evenings")
        self.sheet = self._hr_export()
        hub.ok("people", "import", self.sheet)
        site.switch_on()
        self._sign_in("olive", "owner")

        hub.ok("alerts", "add", "office", stdin=self.mail.url)
        self.secret = hub.ok("alerts", "add", "desk", "--webhook", stdin=self.hook.url).out.strip()
        self.manager, self.reception = site.api("hr", "manager"), site.api("desk", "reception")
        self.viewer = site.api("payroll", "viewer")
        assert self.viewer("GET", "/people")["total"] == STAFF
        self.doors = {door["name"]: door["id"] for door in self.viewer("GET", "/doors")["doors"]}

    def monday_each_group_has_its_doors_and_hours(self):
        front, shop, ada = self.front, self.shop, self.staff["Ada"]
        self.it_is("Mon 05:30")
        assert self.comes("Ada", front) == "granted"
        assert self.comes("Ada", shop) == "outside_door_hours"

        self.it_is("Mon 09:10")
        assert self.comes("Ada", shop) == "granted"
        assert shop.attempt(ada.card, self.staff["Dev"].face) == "other_person"
        assert self.comes("Ben", shop) == "unknown_card"  # That door is never sent the office.
        assert self.comes("Cleo", front) == "outside_door_hours"
        assert not front.unlocked  # The shop is due to be open, but nobody is in it yet.
        assert self.comes("Ben", front) == "granted"
        wait_until(lambda: front.held)
        self.it_is("Mon 16:50")
        assert front.held

        self.it_is("Mon 18:30")
        wait_until(lambda: not front.unlocked)
        assert [self.comes("Cleo", door) for door in (front, shop)] == ["granted"] * 2

    def tuesday_reception_has_a_visitor_and_a_courier(self):
        front, yard, page = self.front, self.yard, self.page
        self.it_is("Tue 09:30")
        self._sign_in("rita", "reception")
        visit(page, "People")
        visit(page, "Visitors")
        form = page.locator("form", has=page.get_by_label("Visitor's name"))
        form.get_by_label("Visitor's name").fill("Vera Guest")
        form.get_by_label("Card number").fill("9001")
        form.get_by_label("Until").fill(f"{moment('Tue 12:00'):%Y-%m-%dT%H:%M}")
        form.get_by_label("PIN, if they need one").fill("739184")
        form.get_by_label("Card and PIN, with no face").check()
        act(page, "Add the visitor")
        shows(page, "Vera Guest")
        self.site.settle()
        assert front.attempt("9001", keys="739184") == "granted"
        assert self.shop.attempt("9001") == "unknown_card"

        parcel = {"name": "Steel", "doors": [self.doors["Yard"]], "uses": 1}
        parcel["end"] = moment("Tue 18:00").isoformat()
        self.viewer("POST", "/visitors/codes", parcel, 403)
        self.reception("POST", "/visitors/codes", parcel, 403)  # Visitors may not use the yard.
        code = self.manager("POST", "/visitors/codes", parcel, 201)["code"]
        self.it_is("Tue 12:00")
        assert front.attempt("9001") == "visit_over"
        assert [yard.attempt(keys=code) for _ in range(2)] == ["granted", "code_used_up"]

        # The courier is back with a second box. Only the yard lets its hub unlock it.
        before = [door.work().unlocks for door in (front, yard)]
        self.reception("POST", f"/doors/{self.doors['Yard']}/unlock")
        self.reception("POST", f"/doors/{self.doors['Front']}/unlock", status=422)
        assert [door.work().unlocks for door in (front, yard)] == [before[0], before[1] + 1]

    def wednesday_two_starters_enrol_and_a_card_is_lost(self):
        front, shop, hub = self.front, self.shop, self.hub
        self.it_is("Wed 08:00")
        noor, omar = self.staff["Noor"], self.staff["Omar"]
        assert self.comes("Noor", shop) == "not_enrolled"
        code = hub.ok("invitation", "add", noor.number).out.strip()
        self.site.settle()
        shop.show(noor.first_face)
        shop.answer(("enter_code", code), ("agree", "1"), card=noor.card)
        wait_until(lambda: shop.work().said[-1] == "enrolment_ready")
        assert self.viewer("GET", self._path("Noor"))["consent"] == f"{moment('Wed 08:00'):%F}"

        front.show(omar.first_face)  # The manager walks him to the front door.
        hub.ok("enrol", omar.number, "--door", "Front")
        wait_until(lambda: front.work().said[-1] == "enrolment_ready")
        self.site.settle()
        assert [self.comes("Noor", self.yard), self.comes("Omar", front)] == ["granted"] * 2

        ada = self.staff["Ada"]
        path, lost = self._path("Ada"), ada.card
        self.reception("DELETE", f"{path}/cards/{lost}", status=403)
        self.manager("DELETE", f"{path}/cards/{lost}")
        ada.card = "9001"  # The visitor's, which is free again.
        self.manager("POST", f"{path}/cards", {"card": ada.card})
        hub.ok("people", "import", self.sheet)  # HR's nightly file still has the old one.
        self.site.settle()
        for door in front, shop:
            assert door.attempt(lost, ada.face) == "unknown_card"
            assert self.comes("Ada", door) == "granted"

    def thursday_someone_leaves_while_a_door_is_offline(self):
        site, yard = self.site, self.yard
        self.it_is("Thu 15:00")
        yard.disconnect()
        site.offline = {"Yard"}
        assert self.manager("DELETE", self._path("Dev"))["pending"]
        site.settle()
        assert self.comes("Dev", self.front) == "unknown_card"
        assert self.comes("Dev", yard) == "granted"  # It cannot know, and the hub says as much:
        self._sign_in("maria", "manager")
        shows(self.page, "1 removal pending")

        yard.connect()
        site.offline = set()
        self.hub.ok("people", "import", self.sheet)  # HR has not caught up either.
        site.settle()
        assert self.comes("Dev", yard) == "unknown_card"
        self.page.reload()
        assert "removal pending" not in self.page.content()
        assert self.viewer("GET", "/people?q=Dev")["people"] == []

    def friday_a_door_is_forced_and_the_site_locks_down(self):
        front, page = self.front, self.page
        self.it_is("Fri 10:00")
        assert self.comes("Ben", front) == "granted"
        wait_until(lambda: front.held)
        front.work("leaf open")  # For customers, which is no alarm.
        self.yard.work("leaf open")
        wait_until(lambda: "Yard: Alarm: forced open" in self._mail())
        wait_until(lambda: ("Yard", "alarm", "forced_open") in self._webhook_alerts())
        front.work("leaf shut")

        self._sign_in("maria", "manager")
        shows(page, "Forced open")
        press(page, "Lock down all")
        shows(page, "3 of 3 doors confirmed")
        assert not front.unlocked
        self.yard.work("leaf shut")
        assert [self.comes("Ada", door) for door in self.site.doors] == ["lockdown"] * 3

        self.it_is("Fri 11:00")
        etag = wait_until(self._lockdown_etag, every=0.1)
        self.reception("POST", "/site/release", status=403, etag=etag)
        assert len(self.manager("POST", "/site/release", etag=etag)["doors"]) == 3
        assert self.comes("Ada", self.shop) == "granted"
        assert not front.unlocked  # The shop waits for a member again.
        assert self.comes("Ben", front) == "granted"
        wait_until(lambda: front.held)

    def saturday_the_hub_has_the_whole_week(self):
        self.it_is("Sat 10:00")
        wait_until(lambda: not self.front.unlocked)
        assert self.comes("Ada", self.shop) == "outside_door_hours"
        assert self.comes("Ada", self.yard) == "granted"

        decided = {door.name: door.decisions for door in self.site.doors}
        wait_until(
            lambda: sum(map(len, self._decisions().values())) >= sum(map(len, decided.values())),
            every=0.5,
        )
        assert self._decisions() == decided
        self.hub.ok("log", "--verify")

        expected = {("Yard", event, "forced_open") for event in ("alarm", "alarm_cleared")}
        expected |= {(door, e, None) for door in decided for e in ("lockdown", "lockdown_lifted")}
        wait_until(lambda: self._webhook_alerts() >= expected)
        assert self._webhook_alerts() == expected

    def _hr_export(self):
        """A file as an HR system saves it, with photos of those who have had one taken."""
        groups = ("makers", "makers", "office")
        others = {f"Worker{n}": (groups[n % 3], n + 1) for n in range(len(CAST), STAFF)}
        folder = self.site.folder / "hr"
        rows = ["Staff list", "Employee ID;First name;Last name;Card;Groups;Consent;Photos"]
        for n, (name, (group, face)) in enumerate((CAST | others).items()):
            photos = name if name not in ("Noor", "Omar") and n < len(CAST) + PHOTOGRAPHED else ""
            if photos:
                (folder / photos).mkdir(parents=True)
                for photo in self.faces[face][:3]:
                    shutil.copy(photo, folder / photos)
            consent = "28.02.2031" if photos else ""
            rows.append(f"E{n};{name};Smith;{5000 + n};{group};{consent};{photos}")
        (folder / "staff.csv").write_text("\r\n".join(rows), encoding="utf-8-sig")
        return folder / "staff.csv"

    def _path(self, name):
        person = self.viewer("GET", f"/people/by-external-id/{self.staff[name].number}")
        return f"/people/{person['id']}"

    def _sign_in(self, user, role):
        said = self.hub.ok("console", "code", user, "--role", role).out
        page = self.page
        page.context.clear_cookies()
        page.goto(f"{self.site.url}/set-up")
        page.get_by_label("User name").fill(user)
        page.get_by_label("One-time code").fill(re.search(r"\w{4}-\w{4}-\w{4}", said)[0])
        for label in "New password", "The same again":
            page.get_by_label(label).fill(PASSWORD)
        act(page, "Set password")

    def _lockdown_etag(self):
        site = self.viewer("GET", "/doors")
        return all(door["lockdown"] for door in site["doors"]) and site["lockdown_etag"]

    def _mail(self):
        return "".join(message.get_body(("plain",)).get_content() for message in self.mail.inbox)

    def _webhook_alerts(self):
        sent = (Webhook(self.secret).verify(body, dict(head)) for head, body in self.hook.posts)
        return {(a["door"], a["event"], a["alarm"]) for each in sent for a in each["data"]}

    def _decisions(self):
        """Each door's decisions, as a program that follows the hub's events would learn them."""
        found, page = {name: [] for name in self.doors}, {"cursor": None, "more": True}
        while page["more"]:
            cursor = f"&cursor={page['cursor']}" if page["cursor"] else ""
            page = self.viewer("GET", f"/events?limit=100{cursor}")
            for event in page["events"]:
                if event["event"] in ("granted", "denied"):
                    details = event["details"]
                    found[details["door"]].append(details.get("reason", event["event"]))
        return found
