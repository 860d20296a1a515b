"""Syncing by external ID, and the example that does so."""

import os
import subprocess
import sys
from pathlib import Path

from facegate.operations import people
from facegate.web.server import on_loopback

ME = {"actor": "test"}
PATH = "/people/by-external-id/7"
ADA = {"name": "Ada Sample", "cards": ["101"], "consent": "2026-01-01", "suspended": False}
EXAMPLE = Path(__file__).parents[3] / "examples/sync_members.py"


def test_a_sync_that_is_repeated_changes_nothing(console, api):
    first = api("PUT", PATH, ADA)
    revision, again = console.roster.revision, api("PUT", "/people/by-external-id/007", ADA)
    assert (first["outcome"], again["outcome"]) == ("added", "unchanged")
    assert console.roster.revision == revision
    assert api("PUT", PATH, {"groups": ["Lab"]})["person"]["groups"] == ["lab"]
    api("PUT", PATH, {"groups": []}, 412, etag=first["person"]["etag"])


def test_a_sync_brings_back_nothing_that_was_taken_away(console, api):
    roster, ada = console.roster, api("PUT", PATH, ADA)["person"]["id"]
    people.replace_cards(roster, ada, ["202"], **ME)
    people.update(roster, ada, {"consent": None, "suspended": True}, **ME)
    result = api("PUT", PATH, ADA)
    now = result["person"]
    assert (now["cards"], now["consent"], now["suspended"]) == (["202"], None, True)
    assert (result["outcome"], len(result["held_back"])) == ("unchanged", 4)
    assert api("PUT", PATH, {"cards": ["202"]})["held_back"] == []
    assert api("PUT", PATH, {"cards": ["303"]})["person"]["cards"] == ["303", "202"]

    people.remove(roster, ada, **ME)
    result = api("PUT", PATH, ADA)
    assert (result["outcome"], result["person"], len(roster)) == ("not_added", None, 0)
    assert "erased" in result["held_back"][0]


def test_an_id_that_is_given_out_again_does_not_take_over_a_record(api):
    api("PUT", PATH, ADA)
    problem = api("PUT", PATH, {"name": "Ben Other", "cards": ["5"]}, 422)
    assert "may be someone else" in problem["cause"]
    assert "--" not in problem["remedy"]
    assert api("PUT", PATH, {"name": "Ben Other", "confirm": True})["outcome"] == "changed"
    assert "name" in api("PUT", "/people/by-external-id/8", {}, 422)["remedy"]


def test_the_example_syncs_a_membership_list(console, api, tmp_path):
    roster, staff = console.roster, console.add("Kim Staff")

    def run(*rows):
        (file := tmp_path / "members.csv").write_text("\n".join(["id,name,card,paid_until", *rows]))
        environment = os.environ | {"FACEGATE_API": f"{url}/api/v1", "FACEGATE_TOKEN": api.token}
        done = subprocess.run(
            [sys.executable, EXAMPLE, file], env=environment, capture_output=True, text=True
        )
        return done.returncode, done.stdout.splitlines()

    ada, ben = "a/1,Ada Sample,101,2030-01-31", "2,Ben Sample,,"
    with on_loopback(console.app, 0) as url:
        assert run(ada, ben) == (0, ["Ada Sample: added", "Ben Sample: added"])
        assert run(ada, ben) == (0, [])
        assert run() == (1, [])
        assert run("a/1,Ada Sample,blue,")[0] == 1
        assert not any(person.suspended for person in roster.all())
        people.revoke_card(roster, roster.named("a/1").id, None, **ME)
        revoked, left = run(ada)[1]
        assert roster.named("2").suspended
        assert run(ada, ben)[1][1:] == ["Ben Sample: changed"]
        assert not roster.named("2").suspended
        people.suspend(roster, roster.named("2").id, **ME)
        assert "Ben Sample: still suspended" in run(ada, ben)[1][1]
    assert "card 101 is not given" in revoked
    assert left == "Ben Sample: suspended"
    assert roster.get(staff.id) == staff
