"""The camera's side alone: bundles that change, the challenge, and templates that follow people."""

from dataclasses import replace
from types import SimpleNamespace

import msgspec
import pytest

from facegate import Verifier, read_image
from facegate.access import events as ev
from facegate.access.rules import Rules
from facegate.daemon.config import Config, FaceSettings
from facegate.daemon.watcher import Watcher
from facegate.matching.bundle import Bundle
from facegate.matching.tracker import Tracker
from facegate.people import bundles
from facegate.people.enrolment import Enroller
from facegate.signing import site_key
from tests.support.faces import scene
from tests.support.state import new_roster

PLAIN = FaceSettings(liveness=False)
YAWS = {"look": 0, "turn_back": 0, "turn_left": 20, "turn_right": -20}


def watch(roster, config, learn=None):
    reports = []
    watcher = Watcher(roster, config, reports.append, learn)

    def attempt(name, frames, now=0):
        if watcher.stale:
            watcher.refresh()
        watcher.obey(ev.Watch(1, roster.named(name).id, now), now)
        for frame in frames:
            watcher.see(frame, now)
            if isinstance(reports[-1], ev.Verdict):
                return reports.pop().reason or "match"
        return None

    return SimpleNamespace(watcher=watcher, reports=reports, attempt=attempt)


def frames(photo):
    return (scene(photo, seed) for seed in range(20))


def test_a_new_bundle_is_taken_up_and_a_weaker_one_admits_nobody(roster, cast, bundle_key):
    rig, old = watch(roster, Config(face=PLAIN)), roster.bundles.current()
    assert rig.attempt("alice", frames(cast["alice"][3])) == "match"
    calibration = msgspec.structs.replace(old.calibration, best_rate=0.01)
    manifest = msgspec.structs.replace(old.manifest, calibration=calibration)
    weak = Bundle.sign(manifest, {k: bytes(v) for k, v in old.parts.items()}, site_key(bundle_key))
    bundles.install(roster, weak, actor="test")
    assert rig.attempt("alice", frames(cast["alice"][3])) == "bundle_refused"
    assert "measured to 1 in 100 " in rig.reports[-1].problem
    bundles.rollback(roster, actor="test")
    assert rig.attempt("alice", frames(cast["alice"][3])) == "match"
    assert rig.reports[-1].problem is None


@pytest.mark.parametrize(
    ("turner", "one_track", "outcome"),
    [
        ("alice", False, "match"),
        ("stranger", False, "face_changed"),
        ("stranger", True, "face_changed"),
    ],
)
def test_the_challenge_holds_the_identity(roster, cast, monkeypatch, turner, one_track, outcome):
    """A photograph cannot turn, so the pose alone is staged. `one_track` fools the tracker too."""
    rig, observe = watch(roster, Config(face=PLAIN, rules=Rules(challenge=True))), Tracker.observe

    def prompt():
        return getattr(rig.reports[-1], "prompt", "look")

    def posed(tracker, frame):
        sample = observe(tracker, frame)
        return replace(sample, yaw=YAWS[prompt()], track=1 if one_track else sample.track)

    monkeypatch.setattr(Tracker, "observe", posed)
    shown = (scene(cast[turner if YAWS[prompt()] else "alice"][3], seed) for seed in range(20))
    assert rig.attempt("alice", shown) == outcome


def test_a_live_match_teaches_the_template_once_in_a_while(tmp_path, live_bundle_path, shared_data):
    verifier = Verifier.load(live_bundle_path)
    run = [read_image(p) for p in sorted((shared_data / "nuaa/live/0004/0004_01_00_01").iterdir())]
    printed = sorted((shared_data / "nuaa/print/0004/0004_01_00_01").iterdir())
    with new_roster(tmp_path / "live", verifier.bundle) as roster:
        samples = [verifier.sample(frame) for frame in run[:6:2]]
        person = Enroller(roster, verifier).enrol("dan", samples, actor="test")
        before = roster.template(person.id)
        rig = watch(roster, Config(), lambda lesson: roster.adapt(*lesson))
        assert rig.attempt("dan", map(read_image, printed)) == "not_live"
        rig.watcher.obey(ev.Learn(1), 0)
        assert roster.template(person.id) == before
        for now, shown in (1, run[6:12]), (2, run[12:]):
            assert rig.attempt("dan", shown, now) == "match"
            rig.watcher.obey(ev.Learn(1), now)
        assert len(verifier.template(roster.template(person.id)).vectors) == 4
