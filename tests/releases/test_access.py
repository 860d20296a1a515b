"""What was new in 0.2.0 opens whole: everyone gets in exactly where and when they could."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from facegate.operations.auth import administrators
from facegate.records import Roster
from tests.support.command import Facegate
from tests.support.releases import PASSPHRASE, RELEASES, ReleasedFacegate
from tests.support.web import Console

CARDS = range(101, 110)
# A Monday morning, afternoon, evening and night, and a Saturday. The passes end on the Friday.
TIMES = [timedelta(hours=hours) for hours in (9, 15, 19, 23, 5 * 24 + 9)]


@pytest.fixture(scope="session", params=RELEASES[1:], ids=str)
def release(request, models):
    return request.param


@pytest.fixture
def play(tmp_path):
    """Plays steps a minute apart at a simulated door, and gives the numbers of those let in."""

    def play(command, start, steps):
        config, scenario = tmp_path / "door.toml", tmp_path / "scenario.toml"
        config.write_text("face.liveness = false\nrules.courier_codes = true")
        lines = (f"[[step]]\nat = {60 * number}\n{step}" for number, step in enumerate(steps))
        scenario.write_text("\n".join([f"start = {start:%Y-%m-%dT%H:%M:%S}", *lines]))
        said = command.ok("simulate", scenario, "--config", config, "--json").out
        events = map(json.loads, said.splitlines())
        return [int(event["t"] // 60) for event in events if event["event"] == "granted"]

    return play


@pytest.fixture
def admitted(facts, play):
    """Gives the cards that a door admits at each of `TIMES`."""
    monday = datetime.fromisoformat(facts["monday"])
    steps = [f'card = "{card}"\npin = "{card}{card}"' for card in CARDS]
    return lambda door: [[CARDS[n] for n in play(door, monday + time, steps)] for time in TIMES]


# Cards: 101 no group, 102 staff, 103 cleaners, 104 both, 105 lab, 106 staff and lab, 107 staff on
# mornings only, 108 a group with no door, 109 a visitor.
ADMITTED = {
    "office": [
        [101, 102, 104, 105, 106, 107, 108, 109],
        [101, 102, 104, 105, 106, 108, 109],
        [101, 103, 104, 105, 108, 109],
        [101, 105, 108, 109],
        [101, 105, 108],
    ],
    "works-hub": [[103, 104, 105, 106], [105, 106], [105, 106], [105, 106], [103, 104, 105, 106]],
    "works-door": [[102, 104, 106, 107, 109], [102, 104, 106, 109], [103, 104, 109], [109], []],
}


@pytest.mark.parametrize("door", ADMITTED)
def test_the_release_itself_decides_as_listed(release, written, admitted, door):
    assert admitted(ReleasedFacegate(written / door, release)) == ADMITTED[door]


@pytest.mark.parametrize("door", ADMITTED)
def test_todays_code_decides_the_same_before_and_after_migrating(written, admitted, door):
    today = Facegate(written / door)
    assert admitted(today) == ADMITTED[door]  # A simulation only reads the folder.
    today.ok("settings", "--log-days", 3000)
    assert admitted(today) == ADMITTED[door]


@pytest.mark.parametrize(("folder", "options"), [("new", []), ("office", ["--replace"])])
def test_a_restored_backup_decides_the_same(written, admitted, folder, options):
    today = Facegate(written / folder)
    today.ok("restore", written / "office.fgbackup", "--yes", *options, stdin=PASSPHRASE)
    assert admitted(today) == ADMITTED["office"]


def test_a_restore_keeps_hours_that_the_release_narrowed(release, written, admitted):
    ReleasedFacegate(written / "office", release).ok(
        "groups", "set", "staff", "--schedule", "Mornings"
    )
    today = Facegate(written / "office")
    said = today.ok("restore", written / "office.fgbackup", "--yes", "--replace", stdin=PASSPHRASE)
    assert "Kept as it is now: this door's groups." in said.out
    morning, afternoon, *_ = admitted(today)
    assert (102 in morning, 102 in afternoon) == (True, False)


def test_an_upgraded_hub_and_door_decide_the_same_after_a_sync(written, admitted):
    hub, door = Facegate(written / "works-hub"), Facegate(written / "works-door")
    for name in hub.people():
        hub.ok("people", "rename", name, f"{name} Smith")
    for _ in range(2):  # The hub learns of the door's upgrade from the first receipt.
        hub.ok("fleet", "usb", written / "works-stick", "front")
        door.ok("fleet", "usb", written / "works-stick")
        assert admitted(door) == ADMITTED["works-door"]
    assert "Clerk Smith" in door.people()


@pytest.mark.parametrize("door", ADMITTED)
def test_a_couriers_code_has_its_uses(written, facts, play, door):
    soon = datetime.fromtimestamp(facts["time"], UTC).astimezone() + timedelta(hours=1)
    uses = play(Facegate(written / door), soon, [f'pin = "{facts["codes"][door]}"'] * 5)
    assert len(uses) == (4 if door == "office" else 2)


def test_roles_tokens_and_alert_destinations_are_whole(written, facts):
    today = Facegate(written / "state")
    (destination,) = today.ok("alerts", "list", "--json").json["destinations"]
    assert (destination["name"], destination["names"]) == ("helpdesk", True)
    with Roster.open(today.state) as roster:
        assert administrators.roles(roster)["sam"] == "reception"
        client = Console(roster).stranger()
        headers = {"Authorization": f"Bearer {facts['api_token']}"}
        assert client.get("/api/v1/people", headers=headers).status_code == 200
        assert client.post("/api/v1/people", json={"name": "E"}, headers=headers).status_code == 403


def test_an_old_file_gives_back_nothing_that_was_taken_away(written):
    today = Facegate(written / "office")
    today.run("people", "import", written / "old.csv", "--yes")
    people = today.people()
    assert (people["Revoked"]["cards"], people["Narrowed"]["valid_until"]) == ([], "2030-01-01")
    assert "Gone" not in people
