"""Which frames decide an attempt, and which networks run on them."""

from collections import Counter
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from facegate.access import messages as ev
from facegate.access.rules import Mode, Rules
from facegate.daemon.config import DoorConfig, FaceSettings
from facegate.daemon.recognition.capture import DoubtHistory
from facegate.daemon.recognition.recogniser import Recogniser
from facegate.matching.attempt import Attempt
from facegate.matching.face_network import FaceNetwork
from facegate.matching.head import Head
from facegate.matching.representations.embedding import Embedding
from facegate.matching.tracker import Tracker
from facegate.matching.verifier import Verifier
from facegate.vision.doorway import Doorway
from facegate.vision.mesh import Mesh
from tests.support.faces import scene


@pytest.fixture
def door(roster):
    """Makes a recogniser, to which `show` gives a frame each second."""

    def door(mode=Mode.CARD_FACE, liveness=False):
        face = FaceSettings(liveness=liveness, false_accept_rate=1e-3)
        reports, clock = [], iter(range(10_000))
        config = DoorConfig(face=face, rules=Rules(mode=mode, face_seconds=60))
        recogniser = Recogniser(roster, config, reports.append, roster.adapt)
        recogniser.refresh()

        def show(frames):
            """The first result, and after how many frames it came."""
            for count, frame in enumerate(frames, 1):
                now = next(clock)
                recogniser.process_frame(frame, now, captured_at=now)
                if results := [each for each in reports if isinstance(each, ev.FaceResult)]:
                    reports.clear()
                    return results[0].reason or "match", count
            return None

        def claim(since=None, name="alice"):
            person = roster.named(name).id if mode is Mode.CARD_FACE else None
            now = next(clock)
            recogniser.handle(ev.StartCapture(1, person, since or now), now)

        return SimpleNamespace(recogniser=recogniser, reports=reports, show=show, claim=claim)

    return door


@pytest.fixture
def visit(cast):
    seeds = iter(range(10_000))
    return lambda name, frames: [scene(cast[name][3], next(seeds)) for _ in range(frames)]


@pytest.mark.parametrize("mode", [Mode.CARD_FACE, Mode.FACE])
def test_frames_captured_before_the_claim_do_not_count_however_late_they_arrive(door, visit, mode):
    rig = door(mode)
    rig.claim(since=7)
    assert rig.show(visit("alice", 6) + visit("stranger", 5))[0] == "no_match"


@pytest.mark.parametrize("mode", [Mode.CARD_FACE, Mode.FACE])
@pytest.mark.parametrize("flaw", ["another face", "a picture"])
def test_no_mix_of_frames_admits_or_teaches_on_one_that_fails_alone(
    door, verifier, visit, monkeypatch, mode, flaw
):
    """The tracker takes all for one face, and the bad frame fails so narrowly that means pass."""
    monkeypatch.setattr(type(verifier.bundle), "liveness", True)
    good = replace(verifier.sample(visit("alice", 1)[0]), track=1, live_probability=1.0)
    good = replace(good, doorway=Doorway.VISIBLE)
    bad = replace(good, live_probability=0.79) if flaw == "a picture" else replace(good)
    rig, taught = door(mode, liveness=True), []

    def lowered(network, samples, models, scores=FaceNetwork.scores):
        result = scores(network, samples, models)
        rows = [flaw == "another face" and each is bad for each in samples]
        result[rows] = result[rows].clip(max=rig.recogniser.verifier.threshold - 1e-3)
        return result

    monkeypatch.setattr(FaceNetwork, "scores", lowered)
    for teach in "adapt", "gain":  # A face that comes with no claim only gains networks.
        monkeypatch.setattr(Verifier, teach, lambda _, __, samples: taught.extend(samples))
    monkeypatch.setattr(Tracker, "observe", lambda _, sample, mesh: sample)
    monkeypatch.setattr(DoubtHistory, "must_turn", lambda *_: False)
    outcomes = Counter()
    for frames in product([good, bad], repeat=5):
        rig.claim()
        outcome, count = rig.show(frames := (*frames, *[good] * 6))
        outcomes[outcome] += 1
        rig.recogniser.handle(ev.AdaptTemplate(1), 0)
        assert outcome != "match" or frames[count - 2 : count] == (good, good)
    assert set(outcomes) == {"match", "challenge_failed" if flaw == "a picture" else "no_match"}
    assert set(taught) == {good}


def test_a_leaving_members_frame_does_not_make_up_a_look_alikes_three(
    door, verifier, visit, monkeypatch
):
    member = replace(verifier.sample(visit("alice", 1)[0]), track=1)
    passing, failing, rig = replace(member), replace(member), door()
    threshold = rig.recogniser.verifier.threshold

    def staged(network, samples, models):
        scores = {member: 1.0, passing: threshold + 1e-3, failing: threshold - 1e-3}
        return np.array([[scores[each]] + [0] * (len(models) - 1) for each in samples])

    monkeypatch.setattr(FaceNetwork, "scores", staged)
    monkeypatch.setattr(Tracker, "observe", lambda _, sample, mesh: sample)
    monkeypatch.setattr(Attempt, "moving", True)
    rig.claim()
    assert rig.show([member, passing, passing, failing, failing]) == ("no_match", 5)
    rig.claim()
    assert rig.show([member, passing, passing, passing, passing]) == ("match", 4)


def test_clear_evidence_is_decided_early_once_the_face_has_been_seen_to_move(door, visit):
    rig = door()
    rig.claim()
    assert rig.show(visit("alice", 9)) == ("match", 5)
    rig.claim()
    assert rig.show(visit("alice", 9)) == ("match", 2)
    rig.claim(name="bob")
    assert rig.show(visit("alice", 9)) == ("other_person", 3)


def test_a_clear_attempt_embeds_its_last_frame_alone(door, visit, monkeypatch):
    rig, runs, embed = door(), [], Embedding.embed
    monkeypatch.setattr(Embedding, "embed", lambda *given: runs.append(1) or embed(*given))
    rig.show(visit("alice", 6))
    rig.claim()
    assert (rig.show(visit("alice", 9)), len(runs)) == (("match", 2), 1)
    rig.show(visit("alice", 6))
    rig.claim()
    assert rig.show(visit("alice", 1) + visit("stranger", 9))[0] != "match"


def test_a_face_that_changes_across_a_gap_is_noticed_from_the_first_frame(door, visit):
    rig = door()
    rig.show(visit("stranger", 6))
    rig.claim()
    assert rig.show([*visit("stranger", 1), None, *visit("alice", 9)]) == ("face_changed", 3)


@pytest.mark.parametrize(("mode", "runs"), [(Mode.CARD_FACE, (4, 0)), (Mode.FACE, (5, 4))])
def test_few_networks_run_while_no_attempt_is_open(door, visit, monkeypatch, mode, runs):
    rig, calls = door(mode), Counter()
    for owner, name in (Mesh, "fit"), (Head, "outputs"):

        def counted(*arguments, name=name, call=getattr(owner, name), **options):  # noqa: B008
            calls[name] += 1
            return call(*arguments, **options)

        monkeypatch.setattr(owner, name, counted)
    rig.show(visit("alice", 20))
    assert (calls["fit"], calls["outputs"]) == runs


def test_face_alone_notices_the_next_person_with_no_gap_between_them(door, visit):
    rig = door(Mode.FACE)
    rig.show(visit("alice", 7) + visit("bob", 7) + [None] * 15)
    *seen, gone = (each.track for each in rig.reports if isinstance(each, ev.FaceInView))
    assert (len(set(seen) - {None}), gone) == (2, None)


def test_a_recording_passes_under_one_time_in_ten_however_often_it_is_tried():
    history, chance = DoubtHistory(5), 0
    for now in range(1000):
        chance += 2.0 ** -history.turns("alice", now)
        history.add("alice", now, guesses=1)
    assert chance < 0.1
    assert (history.turns("bob", 1000), history.turns("alice", 1000 + 3600)) == (4, 4)


def test_repeated_doubt_makes_turns_compulsory_until_the_person_is_accepted():
    history = DoubtHistory(2)
    history.add("alice", 0, doubts=1)
    assert not history.must_turn("alice", 1)
    history.add("alice", 1, doubts=1)
    assert history.must_turn("alice", 2)
    history.clear("alice")
    assert not history.must_turn("alice", 3)
