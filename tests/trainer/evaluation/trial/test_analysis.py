import io
import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from msgspec.structs import replace

from facegate import read_image
from facegate.matching.extractor import load_finder
from facegate.matching.representations.pixels import patch
from facegate.trial_format import Enrolment, Header, TrialAttempt, Usage, write_export
from facegate_trainer.evaluation.trial.analysis import TrialComparison, analyse_trial, verdict

START = datetime(2027, 3, 1, 9, tzinfo=UTC)


@pytest.fixture
def header(verifier):
    bundle = verifier.bundle
    return Header(
        door="Front <door>",
        bundle=bundle.id,
        recipe=bundle.recipe,
        representation=bundle.manifest.design.representation,
        threshold=bundle.calibration.threshold(1e-3),
        false_accept_rate=1e-3,
        calibration=bundle.calibration,
    )


def attempt(at, claimed, outcome="granted", seconds=0.5, **details):
    time = START + timedelta(seconds=at)
    return TrialAttempt(time=time, claimed=claimed, outcome=outcome, seconds=seconds, **details)


def test_retries_count_towards_the_time_to_open(header):
    dim, lit = {"brightness": 30}, {"brightness": 120}
    attempts = [
        attempt(0, "ann", "refused", 5, reason="too_dark", quality=dim),
        attempt(8, "ann", quality=lit, score=0.9),
        attempt(9, "bob", quality=lit, score=0.8),
        attempt(100, "bob", "denied", reason="no_match", score=0.1, quality=lit),
        attempt(900, "bob", score=0.8),
        attempt(950, "bob", "denied", kind="spoof", reason="not_live"),
    ]
    trial = analyse_trial(header, attempts, [])
    assert (trial.seconds_to_open["median"], trial.seconds_to_open["longest"]) == (0.5, 8.5)
    assert (trial.turned_away.rate, trial.visits_failed.rate) == (2 / 5, 1 / 4)
    assert trial.reasons == {"too_dark": 1, "no_match": 1}
    assert [each.rate for each in trial.by_light.values()] == [1, 1 / 3]
    assert (trial.spoofs_admitted.count, trial.impostors_admitted) == (0, None)
    assert "Keep the threshold" in verdict(trial)
    assert "says nothing of false accepts" in verdict(trial)


def test_a_few_impostors_can_raise_the_threshold_but_never_lower_it(header):
    def judged(score):
        staged = [attempt(at, "ann", "denied", kind="impostor", score=score) for at in range(5000)]
        return analyse_trial(header, staged, [])

    advice = judged(-1.0).recommendation
    assert (advice.threshold, advice.proven, advice.pairs) == (header.threshold, False, 1)
    trial = judged(header.threshold + 0.01)
    assert trial.recommendation.threshold > header.threshold + 0.01
    assert (
        header.calibration.threshold(trial.recommendation.setting) >= trial.recommendation.threshold
    )
    assert "Raise the threshold" in verdict(trial)
    assert "not calibrated that far" in verdict(judged(9.0))


def test_enough_different_people_prove_a_threshold(header):
    random = np.random.default_rng(0)
    pairs = [(a, b) for a in range(150) for b in range(a)]
    compared = [TrialComparison(str(a), str(b), random.normal(0, 0.05)) for a, b in pairs]
    trial = analyse_trial(header, [attempt(0, "0", score=0.9)], compared)
    advice = trial.recommendation
    assert advice.proven
    assert 3.09 * 0.05 < advice.threshold < header.threshold  # Past the true 1 in 1,000.
    assert advice.false_accepts.interval[1] <= 1e-3
    assert "which proves 1 in 1,000" in verdict(trial)


def test_recipes_replay_the_same_attempts(
    evaluate, header, verifier, bundle_path, faces, tmp_path, monkeypatch
):
    finder = load_finder(verifier.parts)

    def features(photos):
        images = list(map(read_image, photos))
        vectors = {
            "embedding": [verifier.sample(image).vector for image in images],
            "pixels": [patch(image, finder.find(image)[0].eyes) for image in images],
        }
        return {
            kind: [each.astype("<f2").tobytes() for each in some] for kind, some in vectors.items()
        }

    people = {f"id{at}": faces[at] for at in (1, 2, 3, 5)}
    # One is enrolled as the door had them. The rest are enrolled from their first attempts.
    records = [Enrolment(person="id1", features=features(faces[1][:2]))]
    for turn in (0, 2, 4):
        for place, (person, photos) in enumerate(people.items()):
            kept = features(photos[turn : turn + 2])
            records.append(attempt(100 * turn + place, person, score=0.9, features=kept))
    kept = features(faces[12][:2])
    records.append(attempt(999, "id2", "denied", kind="impostor", score=0.1, features=kept))
    write_export(tmp_path / "trial", header, records, "a long passphrase")
    monkeypatch.setattr("sys.stdin", io.StringIO("a long passphrase\n"))

    door, paper = evaluate(
        tmp_path / "trial", "--model", bundle_path, "--recipe", "lda-2001"
    ).values()
    assert (door["genuine"], door["impostor"]) == (paper["genuine"], paper["impostor"]) == (9, 28)
    assert door["eer"] == 0
    assert paper["eer"] < 0.35
    trial = json.loads((tmp_path / "out" / "trial.json").read_text())
    assert trial["recommendation"]["false_accepts"]["of"] == 28
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("Front &lt;door&gt;", "Time to open", "Replay"))


def test_an_export_that_cannot_serve_says_why(evaluate, header, tmp_path):
    write_export(tmp_path / "trial", header, [attempt(0, "ann")])
    assert evaluate(tmp_path / "trial") == {}
    assert "too few kept features" in evaluate(
        tmp_path / "trial", "--recipe", "lda-2001", fails=True
    )
    assert "--banca does not apply to a trial" in evaluate(
        tmp_path / "trial", "--banca", fails=True
    )
    write_export(tmp_path / "empty", header, [])
    assert "no attempts" in evaluate(tmp_path / "empty", fails=True)


def test_an_impostor_whose_frames_were_refused_was_not_stopped(evaluate, header, tmp_path):
    frozen = [attempt(at, "ann", "refused", kind="impostor", reason="frozen") for at in (0, 9)]
    judged = attempt(20, "ann", "denied", kind="impostor", score=0.1)
    assert analyse_trial(header, [*frozen, judged], []).impostors_admitted.of == 1
    write_export(tmp_path / "trial", replace(header, unrecognised=7), frozen)
    evaluate(tmp_path / "trial")
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("as stopped: 2 frozen", "whose they were: 7."))
    assert not any(words in page + evaluate.said for words in ("0 of 2", "No impostor was tried"))


def test_doors_and_devices_are_compared_side_by_side(evaluate, header, tmp_path):
    pi5 = {"hardware": "Pi 5", "power_sensor": "ina219", "throttling": [], "celsius": 50}
    hot = pi5 | {"throttling": ["throttled"], "celsius": 85}
    front = [
        attempt(0, "ann", "refused", usage=Usage(2, 1.5, 5), rest=Usage(30, 0.3, 2), **pi5),
        attempt(9, "ann", usage=Usage(0.5, 0.5, 6), rest=Usage(10, 0.5, 4), **hot),
        attempt(99, "bob", "denied", kind="spoof", usage=Usage(9, 9, 9), **pi5),
        attempt(999, "bob", usage=Usage(1, 0.8, None), hardware="Pi 4"),  # The card was moved.
    ]
    write_export(tmp_path / "front", header, front)
    write_export(tmp_path / "back", replace(header, door="Back"), [attempt(0, "ann")])
    evaluate(tmp_path / "front", tmp_path / "back")
    trials = json.loads((tmp_path / "out" / "trials.json").read_text())["trials"]
    metered, bare, old = (each["device"] for each in trials)
    assert (metered["watts_at_rest"], metered["cores_at_rest"]) == pytest.approx((2.5, 0.02))
    assert (metered["joules_per_entry"], metered["joules_above_rest"]) == (13, 13 - 2.5 * 2.5)
    assert (metered["peak_celsius"], metered["throttled"]) == (85, 1)
    assert (bare["joules_per_entry"], bare["processor_seconds_per_entry"]) == (None, 0.8)
    assert not any(old.values())
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "Joules for each entry</th><td>13</td><td>–</td><td>–</td>" in page
    both = tmp_path / "front", tmp_path / "back"
    assert "takes one export" in evaluate(*both, "--recipe", "lda-2001", fails=True)


def test_labels_split_a_trial_by_who_stood_there(evaluate, header, tmp_path):
    attempts = [attempt(0, "a", "denied"), attempt(99, "a"), attempt(0, "b"), attempt(0, "c")]
    attempts.append(attempt(200, "a", kind="impostor", actor="b", score=0.9))
    for name in "monday", "again":
        write_export(tmp_path / name, header, attempts)
    (labels := tmp_path / "labels.csv").write_text("Name;ID;Glasses\nAnn;a;Yes\nBob;b;<no>\n")
    evaluate(tmp_path / "monday", tmp_path / "again", "--labels", labels)
    [groups] = json.loads((tmp_path / "out" / "trials.json").read_text())["labels"].values()
    away = {value: group["turned_away"] for value, group in groups.items()}
    counts = {value: (each["count"], each["of"]) for value, each in away.items()}
    assert counts == {"yes": (1, 2), "<no>": (0, 1), "(no label)": (0, 1)}
    assert away["<no>"]["interval"] == pytest.approx([0, 0.975])
    assert (groups["yes"]["impostors_admitted"], groups["<no>"]["impostors_admitted"]["of"]) == (
        None,
        1,
    )
    assert "&lt;no&gt;" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    for text, message in ("Ann,yes", "labels nobody"), ("a,yes\na,no", "line 3 gives a a second"):
        labels.write_text(f"person,glasses\n{text}")
        assert message in evaluate(tmp_path / "monday", "--labels", labels, fails=True)
