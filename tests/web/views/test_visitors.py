import re
import time

from facegate.hardware.clock import SystemClock
from facegate.hardware.settings import RelaySettings
from facegate.operations import visitors
from facegate.operations.roles import Role
from tests.support.door import Stage
from tests.support.web import Console, running_door

SAM = {"name": "<Sam>", "card": "7", "pin": "4711", "face_exempt": "on", "end": "2h"}


def test_reception_issues_moves_and_ends_a_pass_but_gives_no_other_group(console):
    desk = Console(console.roster, "desk", Role.RECEPTION)
    assert "any group but" in desk.refusal("/visitors", 403, groups="staff", **SAM)
    desk.post("/visitors", **SAM)
    here = f"/visitors/{console.roster.named('<Sam>').id}"
    assert "<Sam>" not in desk.page("/visitors")
    stale = desk.form("/visitors", here)
    desk.post(here, end="3h", **stale)
    assert "meanwhile" in desk.refusal(here, 409, end="9h", **stale)
    desk.post(f"{here}/end")
    assert "Recent visits <Sam>" in desk.text("/visitors")
    assert "is a member" in desk.refusal(f"/visitors/{console.add('Ann').id}/end")


def test_a_long_list_of_visitors_comes_a_page_at_a_time(console):
    now = time.time()
    with console.roster.vault.transaction():
        for n in range(1, 53):
            visitors.add(
                console.roster, {"name": f"Guest {n}."}, now + 60 * n, now + 7200, actor="test"
            )
    first, second = console.page("/visitors"), console.page("/visitors", start=50)
    assert re.findall(r"<bdi>Guest (\d+)", first) == [str(n) for n in range(1, 51)]
    assert re.findall(r"<bdi>Guest (\d+)", second) == ["51", "52"]
    assert "/visitors?start=50" in first
    assert ">Next<" not in second


def test_a_couriers_code(console):
    page = console.post("/visitors/code", name="Van", end="1h", **{"door-here": ""}).text
    code = re.search(r"<code>(\d{10})</code>", page)[1]
    assert console.roster.by_pin(code) == visitors.listing(console.roster)[0].person
    assert "A courier" in console.text(f"/people/{console.roster.named('Van').id}")


def test_a_groups_hours_are_shown_as_stored_and_a_new_door_is_confirmed(console):
    console.post("/schedules", name="Evening", hours="daily 18:00-22:00")
    ann = console.add("Ann", groups=["cleaners"])
    assert "Ann No door" in console.text("/people")
    form = {"group": "cleaners", "door": "here"}
    assert "Choose the hours" in console.refusal("/groups", schedule="", **form)
    assert "This lets cleaners use" in console.send("/groups", schedule="Evening", **form).text
    assert "cleaners" not in console.roster.site.grants
    console.post("/groups", schedule="Evening", confirmed="", **form)
    assert '"Evening" selected' in console.page("/groups")
    assert "Ann Evening" in console.text("/people")
    stale = next(each for _, each in console.forms("/groups") if each.get("group") == "cleaners")
    console.post("/groups/remove", **form)
    assert "meanwhile" in console.refusal("/groups", 409, schedule="*", confirmed="", **stale)
    console.post(f"/people/{ann.id}", name="Ann", every_door="yes")
    assert "Ann Every door, any time" in console.text("/people")


def test_holding_the_door_and_locking_it_again(workstation, tmp_path):
    state = workstation.roster.state
    SystemClock(state).set(1_799_064_000)
    with running_door(state, Stage(tmp_path).camera, relay=RelaySettings()):
        workstation.post("/doors/here/hold-open", length="1h")
        assert "Held unlocked Anyone can come in" in workstation.text("/")
        workstation.post("/doors/here/lock")
        assert not workstation.site.door.status().unlocked
