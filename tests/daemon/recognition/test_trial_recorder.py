import io
import json
import subprocess
import sys
import time
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path

import pytest

from facegate.access.messages import StartCapture
from facegate.cli.main import main
from facegate.daemon.client import DoorError
from facegate.daemon.config import DoorConfig, FaceSettings
from facegate.daemon.recognition.recogniser import Recogniser
from facegate.daemon.recognition.trial_recorder import TrialRecorder
from facegate.hardware import vitals
from facegate.records.door import trial_store
from facegate.records.door.trial_store import TrialStore
from facegate.records.expiry import expire
from facegate.trial_format import Header, TrialAttempt, read_export
from tests.support.faces import scene
from tests.support.spoofs import room, shaken
from tests.support.waiting import wait_until

PASSPHRASE = "correct horse battery"
FEATURES = {"embedding": [b"a face"]}


@pytest.fixture
def command(state, capsys, monkeypatch):
    def command(*words, status=0):
        monkeypatch.setattr(sys, "stdin", io.StringIO(PASSPHRASE))
        assert main(["--state", str(state), "trial", *map(str, words)]) == status
        return "".join(capsys.readouterr())

    return command


@pytest.fixture
def trials(roster):
    return TrialStore(roster)


@pytest.fixture
def add(trials, verifier):
    bundle = verifier.bundle
    header = Header(
        door="test",
        bundle=bundle.id,
        recipe=bundle.recipe,
        representation=bundle.manifest.design.representation,
        threshold=0.5,
        false_accept_rate=1e-4,
        calibration=bundle.calibration,
    )

    def add(claimed, seconds=3600):
        attempt = TrialAttempt(
            time=datetime.now(UTC), claimed=claimed, outcome="denied", seconds=1, features=FEATURES
        )
        trials.add(header, attempt, time.time() + seconds)

    return add


def stored_features(roster):
    return sorted(int(name) for name, _ in roster.vault.records("trial-features").items())


def test_nothing_is_recorded_by_default(start, trials, cast, command):
    rig = start()
    rig.show(cast["alice"][3])
    assert rig.present("1234") == "granted"
    assert "not recording" in command("attempt", "alice", status=2)
    rig.stop()
    assert trials.latest == 0


def test_a_trial_from_the_door_to_the_report(start, command, cast, tmp_path, bundle_path):
    rig = start('trial.mode = "record"')
    for name in "alice", "bob":
        command("consent", name)
    for name, card in ("alice", "1234"), ("bob", "5678"):
        rig.show(cast[name][3])
        assert rig.present(card) == "granted"
    assert "other_person" in command("attempt", "alice", "--kind", "impostor", "--by", "bob")
    rig.until("denied")  # That attempt's own event, which the next must not be taken for.
    rig.show(cast["stranger"][3])
    assert rig.present("1234") == "no_match"
    rig.stop()
    command("mark", "impostor", "--by", "tester 1")
    assert [bool(each["expires"]) for each in json.loads(command("list", "--json"))] == [1, 1, 1, 0]

    plain, full = tmp_path / "plain.jsonl", tmp_path / "full.fgt"
    command("export", plain)
    assert "exists" in command("export", plain, status=2)
    _, attempts, enrolments = read_export(plain, pytest.fail)
    assert [each.kind for each in attempts] == ["genuine"] * 2 + ["impostor"] * 2
    assert all(
        each.frames in (2, 3) and each.quality["brightness"] and each.stages for each in attempts
    )
    assert all(each.hardware and each.usage.processor_seconds > 0 for each in attempts)
    assert (enrolments, [each.features for each in attempts]) == ([], [{}] * 4)
    assert b"alice" not in plain.read_bytes()

    assert "3 with features" in command("export", full, "--features")
    assert b"embedding" not in full.read_bytes()
    _, attempts, enrolments = read_export(full, lambda: PASSPHRASE)
    assert (set(attempts[0].features), len(enrolments)) == ({"embedding", "pixels"}, 2)
    trainer = Path(sys.executable).with_name("facegate-trainer")
    evaluate = [trainer, "evaluate", full, "--out", tmp_path / "report", "--model", bundle_path]
    subprocess.run(evaluate, input=PASSPHRASE, text=True, check=True)
    assert json.loads((tmp_path / "report/results.json").read_text())[0]["eer"] == 0


def test_shadow_mode_needs_no_reader_and_takes_any_bundle(start, roster, trials, command, cast):
    asks_too_much = ["face.false_accept_rate = 1e-9", "rules.lockout_after = 1"]
    rig = start('trial.mode = "shadow"', "relay = {}", *asks_too_much)
    rig.show(cast["bob"][3])
    event = rig.until("granted")
    assert (event.person, event.detail["shadow"]) == (roster.named("bob").id, True)
    assert (rig.relay, rig.door.config.relay) == (None, None)
    wait_until(lambda: trials.latest == 1)
    for _ in range(2):
        assert "other_person" in command("attempt", "alice", "--kind", "impostor")
    with pytest.raises(DoorError, match="vouches for nobody"):
        list(rig.client.check(event.person, "kiosk"))
    rig.stop()
    assert roster.vault.lockouts.all() == {}


def test_features_need_the_consent_of_whoever_stood_there(roster, trials, add):
    alice, bob = (roster.named(name).id for name in ("alice", "bob"))
    trials.consent(alice, True, actor="test")
    for claimed in alice, alice, alice, bob, trial_store.ANYONE:
        add(claimed)
    assert stored_features(roster) == [1, 2, 3]
    trials.mark(1, "impostor", bob, actor="test")
    trials.mark(2, "spoof", None, actor="test")
    assert stored_features(roster) == [2, 3]
    trials.consent(alice, False, actor="test")
    assert (stored_features(roster), len(list(trials.attempts()))) == ([], 5)


def test_features_expire_and_go_with_their_owner(roster, trials, add):
    alice = roster.named("alice").id
    trials.consent(alice, True, actor="test")
    add(alice, seconds=-1)
    add(alice)
    assert trials.export(None, features=True).with_features == 1
    expire(roster, time.time())  # As a door, a console, a hub and `settings --expire-now` all do.
    assert stored_features(roster) == [2]
    roster.remove(alice, actor="test")
    add(alice)
    assert (stored_features(roster), list(trials.attempts())) == ([], [])


def test_a_trial_is_bounded_and_can_be_cleared(roster, trials, add, command, monkeypatch):
    monkeypatch.setattr(trial_store, "MAX_ATTEMPTS", 4)
    monkeypatch.setattr(trial_store, "MAX_WITH_FEATURES", 2)
    trials.consent(alice := roster.named("alice").id, True, actor="test")
    for _ in range(9):
        add(alice)
    assert stored_features(roster) == [8, 9]
    assert command("clear", "--yes") == "Deleted 4 attempts.\n"
    assert stored_features(roster) == []


def test_an_unknown_face_is_exported_only_once_marked(roster, trials, add, command):
    for _ in range(3):
        add(trial_store.ANYONE)
    command("mark", "genuine", 1, "--by", "alice")
    command("mark", "spoof", 2)
    assert "no attempt 9" in command("mark", "spoof", 3, 9, status=2)
    export = trials.export(None, features=False)
    assert [each.claimed for each in export.records] == [
        roster.named("alice").id,
        trial_store.ANYONE,
    ]
    assert export.left_out == export.header.unrecognised == 1


def test_power_is_read_apart_at_rest_and_in_an_attempt(roster, cast, monkeypatch):
    supply, read, kept = [2.0], [], []
    sensor = vitals.PowerSensor("ina219", lambda: read.append(supply[0]) or read[-1])
    monkeypatch.setattr(vitals, "power_sensor", lambda: sensor)
    monkeypatch.setattr(vitals, "temperature", lambda: 81.5)
    monkeypatch.setattr(vitals, "throttling", lambda: vitals.Throttling(["throttled"], []))
    config = DoorConfig(face=FaceSettings(liveness=False))
    recorder = TrialRecorder(config, lambda _, attempt, __: kept.append(attempt))
    door = Recogniser(roster, config, lambda _: None, recorder=recorder)
    door.refresh()

    def show(frame):
        door.process_frame(frame, now := time.monotonic(), captured_at=now)
        wait_until(lambda: supply[0] in read)

    for _ in range(3):
        show(room(1))
    supply[0] = 5.0
    door.handle(StartCapture(1, roster.named("alice").id, time.monotonic()), time.monotonic())
    for seed in takewhile(lambda _: not kept, range(20)):
        show(shaken(scene(cast["alice"][3]), seed, noise=2))
    [attempt] = kept
    assert (attempt.outcome, attempt.rest.watts, attempt.usage.watts) == ("granted", 2, 5)
    assert (attempt.celsius, attempt.throttling) == (81.5, ["throttled"])
