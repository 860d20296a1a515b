import json
import time

import cv2
import numpy as np
import pytest

from facegate.cli.main import main
from facegate.operations import visitors
from facegate.schedule import Schedule
from tests.support.damage import flip
from tests.support.faces import scene, write_frames

PLAIN = "face.liveness = false\n"


@pytest.fixture
def play(site, state, tmp_path, capsys):
    """Runs `facegate simulate` on steps given as dicts, and returns the status and the output."""
    (tmp_path / "frames").symlink_to(site / "frames")

    def play(steps, config=PLAIN, top="", options=("--json",)):
        tables = (
            "[[step]]\n" + "".join(f"{key} = {toml(key, value)}\n" for key, value in step.items())
            for step in steps
        )
        (tmp_path / "scenario.toml").write_text(top + "\n" + "".join(tables))
        (tmp_path / "door.toml").write_text(config)
        arguments = ["--state", state, "simulate", tmp_path / "scenario.toml", *options]
        status = main([*map(str, arguments), "--config", str(tmp_path / "door.toml")])
        return status, capsys.readouterr()

    return play


@pytest.fixture
def simulate(play):
    def simulate(*steps, config="", top=""):
        status, output = play(steps, PLAIN + config, top)
        assert (status, output.err) == (0, "")
        return [json.loads(line) for line in output.out.splitlines()]

    return simulate


def toml(key, value):
    return value if key == "clock" else json.dumps(value)


def visit(at, who, card="1234"):
    return {"at": at, "card": card, "camera": f"frames/{who}"}


def outcomes(events):
    decisions = (each for each in events if each["event"] in ("granted", "denied"))
    return [each.get("reason") or each["person"] for each in decisions]


def pin_history(events):
    return [(each["t"], each["event"]) for each in events if each["event"].startswith("relay")]


def test_a_member_gets_in_and_a_stranger_with_her_card_does_not(simulate):
    events = simulate(visit(0, "alice"), visit(10, "stranger"), visit(20, "bob", card="999"))
    assert outcomes(events) == ["alice", "no_match", "unknown_card"]
    assert pin_history(events) == [(0.267, "relay_on"), (5.267, "relay_off")]


def test_a_lockout_comes_and_goes_and_the_state_is_untouched(simulate, state):
    before = {path: path.read_bytes() for path in state.iterdir()}
    strangers = [visit(at / 2, "stranger") for at in range(5)]
    events = simulate(*strangers, visit(10, "alice"), visit(20, "bob", "5678"), visit(70, "alice"))
    assert outcomes(events) == ["no_match"] * 5 + ["locked_out", "bob", "alice"]
    assert [each["person"] for each in events if each["event"] == "locked_out"] == ["alice"]
    assert {path: path.read_bytes() for path in state.iterdir()} == before


def test_a_face_already_in_view_is_decided_on_two_new_frames(simulate):
    events = simulate({"at": 0, "camera": "frames/alice"}, {"at": 0.25, "card": "1234"})
    assert pin_history(events)[0] == (0.333, "relay_on")


def test_a_face_that_has_left_lets_nobody_in(simulate):
    events = simulate(
        {"at": 0, "camera": "frames/alice"},
        {"at": 0.6, "card": "1234"},
        {"at": 10, "camera": "frames/alice"},
        visit(10.3, "stranger"),
    )
    assert outcomes(events) == ["no_face", "no_match"]


def test_a_change_of_person_in_mid_attempt_is_denied(simulate):
    events = simulate(visit(0, "stranger"), {"at": 0.1, "camera": "frames/alice"})
    assert outcomes(events) == ["face_changed"]


def test_looking_away_and_back_is_no_change_of_person(simulate, cast, tmp_path):
    write_frames(tmp_path / "glance", cast["alice"][3:4], 2)
    steps = {"at": 0, "card": "1234", "camera": "glance"}, {"at": 2, "camera": "frames/alice"}
    assert outcomes(simulate(*steps)) == ["alice"]


@pytest.mark.parametrize(
    ("picture", "reason"),
    [
        (lambda photo, number: np.zeros((480, 640, 3), np.uint8), "too_dark"),
        (lambda photo, number: scene(photo), "frozen"),
        (lambda photo, number: scene(photo, number) * (number in (1, 3)), "too_dark"),
    ],
)
def test_unusable_frames_give_guidance_and_never_a_lockout(
    simulate, cast, tmp_path, picture, reason
):
    (tmp_path / "bad").mkdir()
    for number in range(8):
        cv2.imwrite(str(tmp_path / f"bad/{number}.bmp"), picture(cast["alice"][3], number))
    tries = [{"at": 10 * each, "card": "1234", "camera": "bad"} for each in range(5)]
    events = simulate(*tries, visit(50, "alice"))
    assert outcomes(events) == [reason] * 5 + ["alice"]
    assert reason in [each["reason"] for each in events if each["event"] == "prompt"]


def test_one_image_is_one_frame(simulate):
    assert outcomes(simulate(visit(0, "alice/0000.bmp"))) == ["too_few"]


def test_the_nearest_face_is_judged_and_no_other(simulate, cast, tmp_path):
    (tmp_path / "pair").mkdir()
    for number in range(6):
        behind = scene(cast["alice"][3], number, height=190, centre=(510, 200))
        frame = scene(cast["stranger"][3], number, height=330, centre=(220, 250), background=behind)
        cv2.imwrite(str(tmp_path / f"pair/{number}.bmp"), frame)
    assert outcomes(simulate({"at": 0, "card": "1234", "camera": "pair"})) == ["no_match"]


def test_pins(simulate, roster):
    roster.update(roster.named("alice").id, actor="test", pin="0042")
    roster.add({"name": "erin", "cards": ["7"], "pin": "7777", "face_exempt": True}, actor="test")
    events = simulate(
        {"at": 0, "pin": "0042", "camera": "frames/alice"},
        {"at": 10, "pin": "42", "camera": "frames/alice"},
        {"at": 20, "card": 7, "pin": 7777},
        {"at": 30, "card": 7, "pin": "0042"},
        config='rules.mode = "pin+face"',
    )
    assert outcomes(events) == ["alice", "unknown_pin", "erin", "wrong_pin"]


def test_face_alone(simulate, cast, tmp_path):
    for who in "bob", "stranger":
        write_frames(tmp_path / who, cast[who][3:4], 18)
    steps = [{"at": 10 * n, "camera": who} for n, who in enumerate(["bob", "stranger", "bob"])]
    events = simulate(*steps, config='face.false_accept_rate = 0.001\nrules.mode = "face"')
    assert outcomes(events) == ["bob", "no_match", "no_match", "bob"]


def test_face_alone_is_refused_past_the_calibration_and_cards_still_work(simulate, verifier):
    rate = verifier.bundle.calibration.best_rate
    config = f'face.false_accept_rate = {rate}\nrules.mode = "face"'
    events = simulate({"at": 0, "camera": "frames/alice"}, visit(10, "alice"), config=config)
    assert (events[0]["reason"], "2 are enrolled" in events[0]["problem"]) == ("bundle", True)
    assert (outcomes(events)[0], outcomes(events)[-1]) == ("bundle_refused", "alice")
    assert pin_history(events)[0][0] > 10


def test_a_face_that_does_not_turn_fails_the_challenge(simulate):
    events = simulate(visit(0, "alice"), config="rules.challenge = true")
    assert outcomes(events) == ["challenge_failed"]


def test_inputs_are_debounced_and_the_door_relocks_on_closing(simulate):
    events = simulate(
        {"at": 0, "input": "exit", "hold": 0.01},
        {"at": 1, "input": "door_open", "hold": 0.01},
        {"at": 2, "input": "exit"},
        {"at": 3, "input": "door_open"},
        {"at": 4, "input": "door_closed"},
    )
    assert pin_history(events) == [(2.05, "relay_on"), (4.05, "relay_off")]
    assert "alarm" not in [each["event"] for each in events]


def test_a_fire_releases_a_fail_safe_lock_in_a_lockdown(simulate):
    steps = {"at": 0, "command": "lockdown"}, {"at": 1, "input": "fire", "hold": 100}
    events = simulate(*steps, {"at": 200, "input": "fire"}, config='relay.lock = "fail-safe"')
    assert pin_history(events) == [(1.05, "relay_on"), (101.05, "relay_off"), (200.05, "relay_on")]


def test_the_clock_and_schedules(simulate, roster):
    roster.schedules.set(Schedule.parse("office", "Mon-Fri 08:00-18:00"), actor="test")
    roster.update(roster.named("alice").id, actor="test", schedule="office")
    events = simulate(
        visit(0, "alice"),
        visit(10, "alice") | {"command": "trust-clock"},
        visit(100, "alice"),
        visit(110, "alice") | {"clock": "1970-01-05T12:00:00"},
        top="start = 2027-01-04T17:59:00\nclock_trusted = false",
    )
    assert outcomes(events) == ["clock_untrusted", "alice", "outside_schedule", "clock_untrusted"]


def test_a_hub_admits_only_its_own_doors_groups(simulate, roster):
    roster.update(roster.named("alice").id, every_door=False, actor="test")
    assert outcomes(simulate(visit(0, "alice"))) == ["wrong_door"]


@pytest.mark.parametrize(
    ("step", "config", "message"),
    [
        (visit(0, "alice"), "", "no spoof check"),
        (visit(0, "alice"), PLAIN + "face.false_accept_rate = 1e-9", "asks for 1 in 1,000,000,000"),
        (visit(0, "nobody"), PLAIN, "step number 1: "),
        (visit(-1, "alice"), PLAIN, ">= 0"),
        ({"at": 0, "crad": "1"}, PLAIN, "did you mean `card`"),
        ({"at": 0, "input": "push"}, PLAIN, "use one of exit, "),
        ({"at": 0, "card": "12z"}, PLAIN, "not a card number"),
        ({"at": 0, "pin": "abcd"}, PLAIN, "only digits"),
        ({"at": 0}, PLAIN, "does nothing"),
    ],
)
def test_mistakes_are_named_before_anything_runs(play, step, config, message):
    status, output = play([step], config)
    assert (status, output.out) == (2, "")
    assert message in output.err


def test_plain_output(play):
    _, output = play([visit(0, "alice")], options=())
    assert "0.27  granted       alice, " in output.out


def test_opening_hours_and_a_hold_open(simulate, roster):
    roster.schedules.set(Schedule.parse("Shop", "Mon 09:00-09:20"), actor="test")
    events = simulate(
        visit(60, "alice"),
        {"at": 1500, "command": "hold-open", "hold": 600},
        {"at": 1600, "command": "lock"},
        config='rules.open_hours = "Shop"',
        top="start = 2027-01-04T09:00:00",
    )
    (opened, _), *rest = pin_history(events)
    assert 60 < opened < 62
    assert rest == [(1200, "relay_off"), (1500, "relay_on"), (1600, "relay_off")]


def test_a_couriers_code_runs_out_in_the_scenario_only(simulate, roster):
    issued = visitors.issue_code(roster, "Van", [], 2, None, time.time() + 3600, actor="test")
    steps = [{"at": at, "pin": issued.code} for at in (1, 20, 40)]
    events = simulate(*steps, config="rules.courier_codes = true")
    assert outcomes(events) == ["Van", "Van", "code_used_up"]
    assert roster.code_uses.left(issued.person) == 2


@pytest.mark.parametrize("space", ["person", "template"])
def test_a_damaged_record_denies_its_owner_alone(simulate, roster, space):
    flip(roster.state, space, roster.named("alice").id, 0b111)
    events = simulate(visit(0, "alice"), visit(10, "bob", card="5678"))
    assert outcomes(events) == ["storage_fault", "bob"]
