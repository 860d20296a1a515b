"""The figures, from scores that are made up so that the answers are known."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from facegate.errors import FacegateError
from facegate_trainer.dataset.photos import Photo
from facegate_trainer.evaluation.papers.published import Hypothesis
from facegate_trainer.evaluation.papers.reproduction import verdict
from facegate_trainer.evaluation.protocols.experiment import Claims, Client, Experiment
from facegate_trainer.evaluation.results.scored import Scored, ThresholdRule
from facegate_trainer.evaluation.results.searches import Searches
from facegate_trainer.evaluation.results.summary import summarise

# Ann and Bob are clients. Each probe claims both: its scores are against Ann, then Bob.
PROBES = [
    ("ann", "lit", 0, 0.9, 0.1),
    ("bob", "lit", 0, 0.2, 0.8),
    ("ann", "lit", 1, 0.7, 0.3),
    ("bob", "dim", 1, 0.1, 0.4),
    ("ann", "dim", 1, -np.inf, -np.inf),
    ("bob", "lit", 1, 0.6, 0.9),
]
EXPERIMENT = Experiment(
    protocol="made up",
    photos=[Photo(Path(), row[0], labels={"light": row[1]}) for row in PROBES],
    training=[],
    impostors=[],
    clients=[Client("ann", []), Client("bob", [])],
    claims=Claims.joined(Claims.crossed([0, 1], [at], row[2]) for at, row in enumerate(PROBES)),
    groups=("evaluation", "test"),
    tested=(1,),
)
SCORED = Scored("one", "int8", np.float32([row[3:] for row in PROBES]).ravel(), {4: "too_dark"}, {})


def test_the_threshold_comes_from_the_evaluation_set_and_refusals_count():
    (result,) = summarise(EXPERIMENT, [SCORED])
    assert result.threshold == pytest.approx(0.5)
    assert (result.far, result.frr, result.hter, result.eer) == (0.25, 0.5, 0.375, 0.25)
    assert (result.failure_to_acquire, result.refusals) == (0.25, {"too_dark": 1})
    assert result.eer_of_acquired == pytest.approx(1 / 3)
    lit, dim = (result.labels["light"][name] for name in ("lit", "dim"))
    assert (lit.far, lit.frr, dim.far, dim.frr) == (0.5, 0, 0, 1)
    lenient = next(each for each in result.criteria if each.name == "least WER, R = 0.1")
    assert lenient.a_priori.wer == pytest.approx((0.5 + 0.1 * 0.25) / 1.1)
    assert lenient.a_posteriori.wer == pytest.approx((0.25 + 0.1 * 0.25) / 1.1)


def test_two_tested_groups_set_each_others_thresholds():
    (result,) = summarise(replace(EXPERIMENT, tested=(0, 1)), [SCORED])
    assert result.threshold is None
    first, second = (result.groups[name].criteria[0].a_priori for name in EXPERIMENT.groups)
    assert (first.threshold, second.threshold) == pytest.approx((0.35, 0.5))


def test_accuracy_counts_every_pair_even_if_its_client_did_not_enrol():
    paired = replace(EXPERIMENT, protocol="pairs")
    assert summarise(paired, [SCORED])[0].accuracy == 5 / 8
    scores = np.where(EXPERIMENT.claims.client == 1, np.nan, SCORED.scores)
    # Ann's threshold is now 0.55. Both of Bob's own claims are lost, and Ann's two on him rejected.
    assert summarise(paired, [replace(SCORED, scores=scores)])[0].accuracy == 4 / 8


def test_claims_on_someone_unenrolled_are_left_out_and_counted():
    scores = np.where(EXPERIMENT.claims.client == 1, np.nan, SCORED.scores)
    fixed = ThresholdRule("fixed", lambda _: 0.65)
    partial = replace(SCORED, scores=scores, unenrolled={1: "blurred"}, own=fixed)
    (result,) = summarise(EXPERIMENT, [partial])
    assert (result.genuine, result.impostor, result.far, result.frr) == (2, 2, 0, 0.5)
    assert (result.failure_to_enrol, result.enrolment_refusals) == (0.5, {"blurred": 1})
    with pytest.raises(FacegateError, match=r"could not enrol enough.*1 blurred"):
        summarise(EXPERIMENT, [replace(partial, scores=scores * np.nan)])


def test_the_stepped_search_sees_only_the_evaluation_set_and_its_seeds():
    spreads = {0: np.array([0.93] * 9), 1: np.array([])}
    _, forms = Searches(EXPERIMENT, SCORED.scores - 1, spreads, [0.25]).threshold_rules()
    found = {each.name.removesuffix(", step 0.25"): (-each.choose(1)).tolist() for each in forms}
    # Ann's own distance is 0.1 and her impostor's 0.8. Bob's are 0.2 and 0.9.
    assert found["global, evaluation seeds"] == [0.75]
    assert found["per client, evaluation seeds"] == [0.75, 0.75]
    _, forms = Searches(EXPERIMENT, SCORED.scores - 1, spreads, [0.07]).threshold_rules()
    found = {each.name.removesuffix(", vote"): -each.choose(1) for each in forms}
    assert found["per client, evaluation seeds"] == pytest.approx([0.77, 0.84])
    spreads[0] = np.array([0.82] * 9)  # Now it pays to let one impostor of two in.
    _, forms = Searches(EXPERIMENT, SCORED.scores - 1, spreads, [0.07]).threshold_rules()
    found = {each.name.removesuffix(", vote"): -each.choose(1) for each in forms}
    assert found["global, evaluation seeds"] == pytest.approx([0.77])
    assert found["global, evaluation and training seeds"] == pytest.approx([0.84])


def test_a_claim_holds_only_if_the_difference_is_beyond_noise():
    people = range(60)
    experiment = replace(
        EXPERIMENT,
        photos=[Photo(Path(), str(who)) for who in [*people, *people]],
        clients=[Client(str(who), []) for who in people],
        claims=Claims.joined(
            Claims.crossed(people, range(60 * at, 60 * at + 60), at) for at in (0, 1)
        ),
    )
    noise = np.random.default_rng(0).normal(size=len(experiment.claims))
    gaps = {"good": 4, "as good": 3.99, "poor": 1}
    systems = [
        Scored(name, "", noise + gap * experiment.genuine, {}, {}) for name, gap in gaps.items()
    ]
    run = {result.name: result for result in summarise(experiment, systems)}
    assert verdict(Hypothesis("", "good", "poor"), run).startswith("**held**")
    assert verdict(Hypothesis("", "poor", "good"), run).startswith("**reversed**")
    assert verdict(Hypothesis("", "good", "as good"), run).startswith("open")
