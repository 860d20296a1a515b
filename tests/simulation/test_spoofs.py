"""Whole attempts with the spoof check on, from real recordings."""

from functools import partial
from itertools import cycle
from types import SimpleNamespace

import cv2
import pytest

from facegate import FaceError, Verifier, read_image
from facegate.access.rules import Rules
from facegate.daemon.config import DoorConfig, FaceSettings
from facegate.errors import FacegateError
from facegate.matching.enrolment import Gathering
from facegate.simulation.runner import Simulation
from facegate.simulation.scenario import read_scenario
from facegate.vision.doorway import DoorwayMemory
from facegate.vision.liveness import SpoofCheck
from tests.support.spoofs import lit, on_paper, room, shaken
from tests.support.state import new_roster
from tests.support.visits import attempts, enrol, room_of, sweep_of, turning

ELSEWHERE = room(1)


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
    assert site.run([("2", site.turner)], ELSEWHERE) == [("granted", 4)]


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


@pytest.mark.parametrize("way", [1, -1])
def test_a_curled_print_moved_as_asked_fails_the_turns(site, way):
    frame = site.live[0]
    box = site.verifier.sample(frame).box
    tilts = [on_paper(frame, box, way * degrees, 1.8) for degrees in range(-40, 41, 5)]
    config = DoorConfig(rules=Rules(challenge=True), face=FaceSettings(liveness=False))
    assert site.run([("1", turning(tilts, 8))], config=config)[0][0] == "challenge_failed"


def test_a_noisy_still_and_a_loop_are_frozen(site):
    alter = partial(shaken, noise=2, shift=1)
    for lap in (site.live[:1], site.live[:17]):
        assert site.run([("1", map(alter, cycle(lap), range(60)))], card_at=2) == [("frozen", 0)]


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
def test_enrolment_in_doubt_needs_the_turns(site, obeys):
    doorway, prompts = DoorwayMemory(), []
    doorway.remember(ELSEWHERE)
    tracker, gathering = site.verifier.tracker(doorway=doorway), Gathering(site.verifier)
    for frame in site.turner(prompts) if obeys else site.live:
        said = gathering.add(tracker.observe(frame))
        if obeys:
            prompts.append(f"turn_{said.split()[-1]}")
        if gathering.complete or len(prompts) > 250:
            break
    if obeys:
        assert len(gathering.samples()) >= 3
    else:
        with pytest.raises(FaceError, match="did not turn as asked"):
            gathering.samples()
