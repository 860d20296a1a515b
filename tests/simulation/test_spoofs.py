"""Whole attempts with the spoof check on, from real recordings."""

from contextlib import closing
from functools import partial
from itertools import cycle
from random import Random, SystemRandom
from types import SimpleNamespace

import cv2
import pytest

from benchmarks.footage import lengthened
from facegate import FaceError, Verifier, read_image
from facegate.access.rules import Rules
from facegate.daemon.client import DoorClient
from facegate.daemon.config import DoorConfig
from facegate.daemon.door.process import DoorProcess
from facegate.daemon.temporary import in_background
from facegate.errors import FacegateError
from facegate.hardware.settings import CameraSettings
from facegate.matching.enrolment import Gathering
from facegate.matching.sample import Sample
from facegate.matching.spoof_check import SpoofVerdict, spoof_verdict
from facegate.records.door.door_store import DOORWAY
from facegate.simulation.hardware import simulated_parts
from facegate.simulation.runner import Simulation
from facegate.simulation.scenario import read_scenario
from facegate.vision.doorway import Doorway
from facegate.vision.liveness import SpoofCheck
from tests.support.spoofs import PAPERS, lit, on_paper, room, shaken
from tests.support.state import new_roster, on_disk
from tests.support.visits import (
    ORDERS,
    TURNS_ALONE,
    attempts,
    enrol,
    in_every_order,
    room_of,
    sweep_of,
    turning,
)
from tests.support.waiting import wait_until

ELSEWHERE = room(1)
# All to one side, which asks least of a print, and side to side. The benchmark tries the rest.
EXTREMES = ORDERS[::5]


@pytest.fixture(scope="module")
def site(tmp_path_factory, live_bundle_path, shared_data):
    """Card 1 is a NUAA person's, and card 2 that of someone who turns her head in a clip."""
    verifier = Verifier.load(live_bundle_path)
    live = [read_image(p) for p in sorted(shared_data.glob("nuaa/live/0004/*_03/*"))]
    sweep, centre = sweep_of(verifier, shared_data / "clips" / "d3.mp4")
    with new_roster(tmp_path_factory.mktemp("site") / "state", verifier.bundle) as roster:
        enrol(roster, verifier, "1", live[-3:])
        enrol(roster, verifier, "2", sweep[centre - 1 : centre + 2])
        yield SimpleNamespace(
            roster=roster,
            verifier=verifier,
            live=live,
            doorway=room_of(verifier, live[:3]),
            turner=turning(sweep, centre),
            run=lambda *args, **options: [e[:2] for e in attempts(roster, *args, **options)],
        )


@pytest.fixture(autouse=True)
def _seeded_turns(monkeypatch):
    monkeypatch.setattr(SystemRandom, "choices", Random(0).choices)


@pytest.fixture
def _unsure(monkeypatch):
    monkeypatch.setattr(SpoofCheck, "__call__", lambda *_: 0.2)


def test_a_live_person_opens_the_door_at_once_and_a_perfect_screen_does_not(site):
    visit = [("1", site.live)]
    assert site.run(visit, site.doorway) == [("granted", 0)]
    assert site.run(visit, ELSEWHERE) == site.run(visit) == [("challenge_failed", 1)]


def test_a_print_under_a_warm_lamp_is_denied(site, shared_data):
    paths = sorted(shared_data.glob("nuaa/print/0004/0004_01_01_03/*"))
    assert site.run([("1", [lit(read_image(p), "warm") for p in paths])]) == [("not_live", 0)]


def test_someone_who_turns_as_asked_gets_in(site):
    outcomes = in_every_order(site.roster, ("2", site.turner), ELSEWHERE, orders=EXTREMES)
    assert [each[:2] for each in outcomes] == [("granted", 4)] * len(EXTREMES)


def test_someone_in_view_from_the_start_is_asked_to_turn_only_once(site):
    assert site.run([("2", site.turner)] * 2, gap=30) == [("granted", 4), ("granted", 0)]


@pytest.mark.parametrize("camera", "ace")
def test_real_screens_at_a_plain_wall_are_stopped(site, shared_data, camera):
    folder = shared_data / "webcams" / camera

    def passes(kind, doorway):
        tracker = site.verifier.tracker()
        if doorway:
            tracker.doorway.remember(read_image(folder / "doorway.jpg"))
        seen = [tracker.observe(read_image(p)) for p in sorted(folder.glob(f"{kind}/*/*"))[::6]]
        return [spoof_verdict([s]) is SpoofVerdict.LIVE for s in seen if isinstance(s, Sample)]

    assert set(passes("attack", True)) == set(passes("attack", False)) == {False}
    assert sum(passes("live", True)) >= 6


def test_the_daemon_keeps_its_doorway_sealed_across_a_restart(site, tmp_path):
    state = site.roster.vault.state
    cv2.imwrite(str(empty := tmp_path / "empty.png"), site.doorway)
    (visit := tmp_path / "visit").mkdir()
    for number, frame in enumerate(lengthened(site.live, site.verifier.sample(site.live[0]).box)):
        cv2.imwrite(str(visit / f"{number:04}.jpg"), frame)
        if number == 60:
            break

    def door(source):
        camera = CameraSettings(source=str(source), loop=True)
        config = DoorConfig(camera=camera, rules=Rules(face_seconds=60))
        return DoorProcess(state, config, simulated_parts)

    with in_background(door(empty)):
        wait_until(DOORWAY(site.roster).get)
    assert DOORWAY(site.roster).get()[5000:5032] not in on_disk(state)
    with in_background(door(visit)) as restarted, closing(DoorClient(state).events()) as events:
        next(events)
        restarted.parts.readers[0].present("1")
        ends = (each for each in events if each and each.event in ("granted", "denied"))
        assert next(ends).event == "granted"


def test_a_wrong_turn_counts_and_makes_the_next_challenge_longer(site):
    def contrary(prompts):
        swap = {"turn_left": "turn_right", "turn_right": "turn_left"}
        heard = []
        for frame in site.turner(heard):
            yield frame
            heard[:] = [swap.get(prompt, prompt) for prompt in prompts]

    visits = [("2", contrary), ("2", site.turner)]
    assert site.run(visits, ELSEWHERE, gap=60) == [("challenge_failed", 1), ("granted", 6)]
    strict = DoorConfig(rules=Rules(lockout_after=1))
    assert site.run(visits, ELSEWHERE, strict, gap=30)[1] == ("locked_out", 0)


@pytest.mark.usefixtures("_unsure")
def test_doubt_locks_nobody_out(site):
    visits = [("1", site.live[:6])] * 7
    assert site.run(visits, gap=10) == [("challenge_failed", 1)] * 7
    assert site.run(visits, ELSEWHERE, gap=10) == [("not_live", 0)] * 7


def test_after_five_doubts_even_a_clear_pass_must_turn(site):
    grey = [frame[..., 1] for frame in site.live[:6]]
    outcomes = site.run([("1", grey)] * 5 + [("1", site.live)], site.doorway, gap=10)
    assert outcomes == [("challenge_failed", 1)] * 6


@pytest.mark.parametrize("shape", ["curled", "folded down the nose"])
def test_a_print_that_makes_every_turn_fails_for_its_flatness(site, shape):
    frame = site.live[0]
    box = site.verifier.sample(frame).box
    tilts = [on_paper(frame, box, degrees, **PAPERS[shape]) for degrees in range(-40, 41, 5)]
    outcomes = in_every_order(site.roster, ("1", turning(tilts, 8)), None, TURNS_ALONE, EXTREMES)
    assert [each[:2] for each in outcomes] == [("challenge_failed", 4)] * len(EXTREMES)
    backwards = [("1", turning(tilts[::-1], 8))]
    assert site.run(backwards, config=TURNS_ALONE)[0][0] == "challenge_failed"


def test_a_noisy_still_and_a_loop_are_frozen(site):
    alter = partial(shaken, noise=2, shift=1)
    for lap in (site.live[:1], site.live[:17]):
        assert site.run([("1", map(alter, cycle(lap), range(60)))], card_at=2) == [("frozen", 0)]
    assert site.run([("1", map(alter, cycle(site.live[:1]), range(30)))]) == [("frozen", 0)]


def test_a_door_learns_its_doorway_from_the_camera(site):
    empty = [shaken(ELSEWHERE, seed, noise=2) for seed in range(5)] * 15
    assert site.run([("1", empty + site.live)], card_at=5) == [("challenge_failed", 1)]


def test_a_scenario_names_its_doorway(site, shared_data, tmp_path):
    (tmp_path / "visit").symlink_to(shared_data / "nuaa/live/0004/0004_01_06_03")
    path = tmp_path / "scenario.toml"
    path.write_text('doorway = "empty.png"\n[[step]]\nat = 0\ncard = "1"\ncamera = "visit"')
    with pytest.raises(FacegateError, match=r"doorway: .*empty\.png does not exist"):
        read_scenario(path)
    for doorway, opens in ((site.doorway, True), (ELSEWHERE, False)):
        cv2.imwrite(str(tmp_path / "empty.png"), doorway)
        events = Simulation(site.roster, DoorConfig(), read_scenario(path)).run()
        assert any(event.event == "granted" for _, event in events) is opens


@pytest.mark.parametrize("obeys", [True, False])
def test_enrolment_with_no_doorway_needs_the_turns_which_teach_it(site, obeys):
    tracker, gathering, prompts = site.verifier.tracker(), Gathering(site.verifier), []
    for frame in site.turner(prompts) if obeys else site.live:
        said = gathering.add(seen := tracker.observe(frame, mesh=True))
        if obeys:
            prompts.append(f"turn_{said.split()[-1]}")
        taught = isinstance(seen, Sample) and seen.doorway is Doorway.CLEAR
        if gathering.complete or taught or len(prompts) > 250:
            break
    if obeys:
        assert len(gathering.samples()) >= 3
        assert taught
    else:
        with pytest.raises(FaceError, match="did not turn as asked"):
            gathering.samples()
