"""`people`, `log`, `schedules` and `settings`."""

import subprocess
import sys

import pytest

from facegate.vault import Lockout, LogEntry
from tests.support.command import Facegate
from tests.support.state import sql


@pytest.fixture
def facegate(roster, state):
    facegate = Facegate(state)
    facegate.ok("people", "add", "Ada", "--card", "0012", "--card", "34")
    return facegate


def test_edits(facegate, roster):
    facegate.ok("schedules", "set", "Office", "Mon-Fri 08:00-18:00", "--holidays", "2027-12-25")
    facegate.ok("schedules", "set", "Office", "Mon-Thu 08:00-18:00")
    assert "Mon-Thu 08:00-18:00  2027-12-25" in facegate.ok("schedules").out
    options = ["--valid-until", "31 Jan 2028", "--schedule", "office", "--groups", "Lab, staff"]
    facegate.ok("people", "edit", "ada", *options, "--face-exempt", "--pin", stdin="2468\n")
    facegate.ok("people", "rename", "Ada", "Ada King")
    facegate.ok("people", "suspend", "Ada King")
    assert facegate.ok("people", "list").out.splitlines()[1] == (
        "Ada King  0012, 34  Suspended  face exempt; PIN; until 2028-01-31; schedule Office; "
        "every door, any time; in lab, staff"
    )
    assert roster.by_pin("2468").name == "Ada King"
    cleared = ["--valid-until", "none", "--schedule", "none", "--groups", "none"]
    facegate.ok(
        "people", "edit", "Ada King", *cleared, "--no-every-door", "--no-face-exempt", "--no-pin"
    )
    facegate.ok("people", "resume", "Ada King")
    assert facegate.ok("people", "list", "king").out.splitlines()[1].endswith("No door  no face")


def test_cards_are_revoked_and_replaced(facegate):
    assert "Ada has 0012, 34" in facegate.refused("people", "revoke-card", "Ada", "99")
    facegate.ok("people", "revoke-card", "Ada", "12")
    assert facegate.people()["Ada"]["cards"] == ["34"]
    facegate.refused("people", "replace-card", "Ada")
    facegate.ok("people", "replace-card", "Ada", "--card", "56")
    assert facegate.people()["Ada"]["cards"] == ["56"]
    facegate.ok("people", "revoke-card", "Ada")
    assert facegate.people()["Ada"]["cards"] == []


def test_clearing_a_lockout_shows_to_a_door(facegate, roster):
    roster.vault.lockouts.set(roster.named("Ada").id, Lockout(5))
    revision = roster.vault.revision
    assert "5 failed attempts" in facegate.ok("people", "list").out
    facegate.ok("people", "clear-lockout", "Ada")
    assert (roster.vault.lockouts.all(), roster.vault.revision > revision) == ({}, True)


def test_show_gives_all_that_is_held_on_that_person_alone(facegate, roster):
    facegate.ok("people", "add", "Bo")
    roster.set_template(roster.named("Ada").id, b"face", bundle_id=None, actor="test")
    held = facegate.ok("people", "show", "Ada").json
    assert held["person"]["cards"] == ["0012", "34"]
    assert held["records"] == [{"kind": "template", "bytes": 4}]
    assert [entry["event"] for entry in held["log"]] == ["person_added", "enrolled"]
    with_face = facegate.ok("people", "show", "Ada", "--biometrics").json
    assert with_face["records"][0]["base64"] == "ZmFjZQ=="


def test_the_log_is_filtered_and_exported_with_names_as_text(facegate, roster):
    facegate.ok("people", "add", "=1+1")
    roster.vault.log.extend([LogEntry("denied", roster.named("Ada").id, time=1_000_000_000)])
    assert [e["event"] for e in facegate.log("--person", "ada")] == ["person_added", "denied"]
    assert [e["person"] for e in facegate.log("--until", "2020-01-01")] == ["Ada"]
    assert [e["sequence"] for e in facegate.log("--since", "2020-01-01", "--last", "1")] == [2]
    assert ",person_added,'=1+1,cli:" in facegate.ok("log", "--csv").out


@pytest.mark.parametrize(
    "tampering",
    ["UPDATE entries SET time = 'x' WHERE sequence = 1", "DELETE FROM entries WHERE sequence = 1"],
)
def test_reading_a_tampered_log_fails(facegate, roster, state, tampering):
    roster.vault.close()
    assert "stays" in facegate.refused("log", "--restart")
    sql(state / "log.db", tampering)
    for options in ([], ["--json"], ["--verify"]):
        assert "tampered" in facegate.refused("log", *options)
    facegate.ok("log", "--restart")
    facegate.ok("log", "--verify")


def test_people_can_be_removed_while_the_log_file_is_destroyed(facegate, roster, state):
    roster.vault.close()
    (state / "log.db").write_bytes(b"rubbish" * 1000)
    assert list(facegate.people()) == ["Ada"]
    facegate.ok("people", "remove", "Ada")
    assert "--restart" in facegate.refused("log")
    facegate.ok("log", "--restart")
    assert [entry["event"] for entry in facegate.log()] == ["person_removed", "log_restarted"]


def test_settings_change_one_at_a_time(facegate, roster):
    facegate.ok("settings", "--log-days", "90", "--require-consent")
    facegate.ok("settings", "--template-days", "365", "--log-entries", "5000")
    assert "days" in facegate.refused("settings", "--log-days", "0")
    shown = facegate.ok("settings", "--template-days", "never").out.split()[1::2]
    assert shown == ["never", "90", "5000", "yes", "no", "7", "20"]
    assert roster.vault.log.ends().limit == 5000


def test_listing_people_loads_nothing_heavy(facegate, state):
    command = [sys.executable, "-Ximporttime", "-m", "facegate", "--state", state, "people", "list"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "sqlite3" in imports
    assert not {"numpy", "cv2", "PIL"} & set(imports)
