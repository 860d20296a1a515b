"""What a release stored opens whole, and works, with today's code."""

import json
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from facegate import Verifier
from facegate.operations.auth import administrators
from facegate.records import Roster
from facegate.trial_format import read_export
from tests.support.command import Facegate
from tests.support.faces import scene
from tests.support.releases import PASSPHRASE, PASSWORD, ReleasedFacegate
from tests.support.web import Console


@pytest.fixture(params=["state folder", "backup"])
def today(request, written):
    """Today's command, on the release's state folder or on one restored from its backup."""
    if request.param == "state folder":
        return Facegate(written / "state")
    command = Facegate(written / "restored")
    command.ok("restore", written / "site.fgbackup", "--yes", stdin=PASSPHRASE)
    return command


def within(now, then):
    """Whether a record still has every field that it had. It may have gained some."""
    return {field: now.get(field) for field in then} == then


def test_people_settings_and_the_log_are_whole(today, facts):
    people = today.people()
    assert set(people) == set(facts["people"]) == {"Alice", "Bob", "Chloé", "Dev"}
    assert all(within(people[name], then) for name, then in facts["people"].items())
    log = today.log()
    assert {"granted", "denied", "person_removed"} <= {entry["event"] for entry in facts["log"]}
    assert all(within(log[place], then) for place, then in enumerate(facts["log"]))
    today.ok("log", "--verify")
    settings = today.ok("settings").out.replace(",", "")
    assert all(number in settings for number in ("3650", "3600", "50000"))


def test_faces_cards_pins_and_schedules_decide_as_before(today, present):
    visits = {
        ("1234", "Alice"): "granted",
        ("1234", "stranger"): "no_match",
        ("42", "739184"): "granted",
        ("42", "739185"): "wrong_pin",
        ("77", "582046"): "suspended",
        ("99", "Alice"): "unknown_card",
    }
    assert present(today, *visits) == list(visits.values())
    chloe = "42", "739184"
    assert present(today, chloe, start="2027-12-27T09:00:00") == ["outside_schedule"]
    assert present(today, chloe, start="2036-01-07T09:00:00") == ["expired"]


def test_a_lockout_holds_until_it_is_cleared(today, facts, present):
    then = datetime.fromtimestamp(facts["time"], UTC).astimezone().strftime("%Y-%m-%dT%H:%M:%S")
    assert present(today, ("5678", "Bob"), start=then) == ["locked_out"]
    today.ok("people", "clear-lockout", "Bob")
    assert present(today, ("5678", "Bob"), start=then) == ["granted"]


def test_passwords_tokens_and_the_assertion_key_still_work(today, facts):
    assert today.ok("kiosk", "key").out == facts["kiosk_key"]
    with Roster.open(today.state) as roster:
        console = Console(roster, user="someone-else")

        def sign_in(password):
            form = {"user": "maria", "password": password}
            return console.stranger().post("/sign-in", data=form).status_code

        def check(token):
            question = {"person": "Alice", "nonce": "n" * 16}
            headers = {"Authorization": f"Bearer {token}"}
            return console.stranger().post("/api/v1/checks", json=question, headers=headers)

        assert (sign_in(PASSWORD), sign_in("not the password")) == (303, 403)
        assert administrators.roles(roster)["maria"] == "owner"
        assert check(facts["token"]).status_code == 503  # Let through, to a door that is off.
        assert check("fg_wrong").status_code == 401
        link = urlsplit(facts["screen"])
        assert console.stranger().get(f"{link.path}?{link.query}").status_code < 400
        assert console.stranger().get(f"{link.path}?{link.query}x").status_code >= 400


def test_the_site_can_go_on_changing(today, facts, photos, written):
    verdict = today.ok("verify", "Alice", photos["Alice"][4], "--json").json
    assert verdict["score"] == pytest.approx(facts["score"], abs=0.05)
    assert "Alice" in today.refused("people", "add", "Eve", "--card", "1234")
    today.ok("enrol", "Eve", *photos["stranger"][:3])
    today.ok("people", "remove", "Bob")
    today.ok("key", "rotate")
    today.ok("verify", "Eve", photos["stranger"][3])
    today.ok("log", "--verify")
    today.ok("trial", "export", written / "again.fgt", "--features", stdin=PASSPHRASE)
    _, attempts, enrolments = read_export(written / "again.fgt", lambda: PASSPHRASE)
    assert (len(attempts), len(enrolments)) == (1, 1)  # Alice's. The rest went with Bob.


@pytest.mark.parametrize("liveness", [False, True])
def test_a_bundle_enrols_and_verifies(release, photos, models, tmp_path, liveness):
    if liveness and not any(models.glob("*MiniFASNetV2.pth")):
        pytest.skip("the spoof check's weights are not in build/models")
    bundle, today = release.bundle(liveness=liveness), Facegate(tmp_path / "state")
    today.ok("init", bundle)
    today.ok("enrol", "Alice", *photos["Alice"][:3])
    today.ok("verify", "Alice", photos["Alice"][3])
    assert today.run("verify", "Alice", photos["Bob"][3]).status == 1
    if liveness:  # A grey photograph on a plain wall is no live face.
        verifier = Verifier.load(bundle)
        samples = [verifier.sample(scene(photo)) for photo in photos["Alice"][:4]]
        template = verifier.enrol(samples[:3])
        assert verifier.match(samples[3:], template, liveness=False).accepted
        assert not verifier.match(samples[3:], template).accepted


def test_the_recovery_file_gives_back_the_signing_key(release, written):
    key = written / "site.key"
    recover = "key", "recover", written / "site.fgkey", "--key", key
    Facegate(written / "state").ok(*recover, stdin=PASSPHRASE)
    assert key.read_bytes() == release.bundle().with_name("site.key").read_bytes()


def test_a_trial_export_is_read_and_evaluated(release, written):
    _, attempts, _ = read_export(written / "trial.jsonl", pytest.fail)
    outcomes = [(attempt.kind, attempt.outcome) for attempt in attempts]
    assert outcomes == [("genuine", "granted")] * 2 + [("impostor", "denied")] * 2
    trainer, report = Path(sys.executable).with_name("facegate-trainer"), written / "report"
    evaluate = [trainer, "evaluate", written / "trial.fgt", "--model", release.bundle()]
    subprocess.run([*evaluate, "--out", report], input=PASSPHRASE, text=True, check=True)
    assert json.loads((report / "results.json").read_text())[0]["eer"] == 0


def test_it_is_the_release_that_runs(release, written):
    released = ReleasedFacegate(written / "state", release)
    assert release.version in released.ok("--version").out
    with release.python("-c", "import facegate; print(facegate)", stdout=subprocess.PIPE) as child:
        assert release.commit[:7] in child.stdout.read()
