"""The camera's side alone: bundles that change, the challenge, and templates that follow people."""

from dataclasses import replace
from types import SimpleNamespace

import msgspec
import pytest

from facegate import read_image
from facegate.access import messages as ev
from facegate.access.rules import Rules
from facegate.daemon.config import DoorConfig, FaceSettings
from facegate.daemon.recognition.recogniser import Recogniser
from facegate.matching.bundle import Bundle
from facegate.matching.tracker import Tracker
from facegate.matching.verifier import Verifier
from facegate.operations import bundles
from facegate.records.faces.enrolment import Enroller
from facegate.signing import site_key
from facegate.vision import depth
from tests.support.faces import scene
from tests.support.state import new_roster
from tests.support.visits import room_of

PLAIN = FaceSettings(liveness=False)
YAWS = {"look": 0, "turn_back": 0, "turn_left": 20, "turn_right": -20}


def watch(roster, config, learn=None):
    reports = []
    recogniser = Recogniser(roster, config, reports.append, learn)

    def attempt(name, frames):
        if recogniser.stale:
            recogniser.refresh()
        recogniser.handle(ev.StartCapture(1, roster.named(name).id, 0), 0)
        for frame in frames:
            recogniser.process_frame(frame, 0, captured_at=0)
            if isinstance(reports[-1], ev.FaceResult):
                return reports.pop().reason or "match"
        return None

    return SimpleNamespace(recogniser=recogniser, reports=reports, attempt=attempt)


def frames(photo):
    return (scene(photo, seed) for seed in range(20))


def test_a_new_bundle_is_taken_up_and_a_weaker_one_admits_nobody(roster, cast, bundle_key):
    rig, old = watch(roster, DoorConfig(face=PLAIN)), roster.bundles.current()
    assert rig.attempt("alice", frames(cast["alice"][3])) == "match"
    calibration = msgspec.structs.replace(old.calibration, best_rate=0.01)
    manifest = msgspec.structs.replace(old.manifest, calibration=calibration)
    weak = Bundle.sign(manifest, old.parts, site_key(bundle_key))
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
    """A photograph cannot turn, so the pose is staged. `one_track` fools the tracker too."""
    rig, observe = (
        watch(roster, DoorConfig(face=PLAIN, rules=Rules(challenge=True))),
        Tracker.observe,
    )

    def prompt():
        return getattr(rig.reports[-1], "prompt", "look")

    def posed(tracker, frame, mesh):
        assert mesh
        sample = observe(tracker, frame, mesh=mesh)
        return replace(
            sample,
            yaw=YAWS[prompt()],
            aligned=YAWS[prompt()],
            track=1 if one_track else sample.track,
        )

    monkeypatch.setattr(Tracker, "observe", posed)
    monkeypatch.setattr(depth, "nose_parallax", lambda _, yaw: yaw)
    shown = (scene(cast[turner if YAWS[prompt()] else "alice"][3], seed) for seed in range(20))
    assert rig.attempt("alice", shown) == outcome


@pytest.mark.parametrize(("learn", "trial"), [(True, None), (False, None), (True, "record")])
def test_only_an_accepted_attempt_teaches(roster, verifier, cast, monkeypatch, learn, trial):
    """Whether a match is fit to learn from is the verifier's affair, and photographs are not."""
    alice = roster.named("alice").id
    before, taught = (
        roster.template(alice),
        verifier.enrol([verifier.sample(scene(cast["alice"][0]))]),
    )
    monkeypatch.setattr(Verifier, "adapt", lambda *_: taught)
    config = DoorConfig(face=FaceSettings(liveness=False, learn=learn)).in_trial(trial)
    rig = watch(roster, config, roster.adapt)
    assert rig.attempt("alice", frames(cast["stranger"][3])) == "no_match"
    rig.recogniser.handle(ev.AdaptTemplate(1), 0)
    assert rig.attempt("alice", frames(cast["alice"][3])) == "match"
    rig.recogniser.handle(ev.AdaptTemplate(2), 0)
    assert roster.template(alice) == before
    rig.recogniser.handle(ev.AdaptTemplate(1), 0)
    assert roster.template(alice) == (taught.to_bytes() if learn and not trial else before)


def test_a_live_person_passes_and_their_print_does_not(tmp_path, live_bundle_path, shared_data):
    verifier = Verifier.load(live_bundle_path)
    live, printed = (
        [read_image(path) for path in sorted(shared_data.glob(f"nuaa/{kind}/0004/0004_01_00_01/*"))]
        for kind in ("live", "print")
    )
    with new_roster(tmp_path / "live", verifier.bundle) as roster:
        samples = [verifier.sample(frame) for frame in live[::11]]
        Enroller(roster, verifier).enrol("dan", samples, actor="test")
        assert watch(roster, DoorConfig()).attempt("dan", printed) == "not_live"
        rig = watch(roster, DoorConfig())
        rig.recogniser.doorway.remember(room_of(verifier, live[:3]))
        assert rig.attempt("dan", live[1:]) == "match"


def test_a_bundle_that_failed_to_load_is_tried_again(roster, monkeypatch):
    monkeypatch.setattr("facegate.daemon.recognition.recogniser._FIRST_RETRY", 0)
    rig, file = watch(roster, DoorConfig(face=PLAIN)), roster.bundles.files()[0]
    aside = file.rename(file.with_name("aside"))
    rig.recogniser.refresh()
    assert "missing" in rig.reports[-1].problem
    aside.rename(file)
    assert rig.recogniser.stale
    rig.recogniser.refresh()
    assert (rig.reports[-1].problem, rig.recogniser.stale) == (None, False)
