import math

import numpy as np
import pytest

from facegate.matching.bundle_parts import BundleParts
from facegate.matching.rules import stack
from facegate.matching.rules.client_mlp import ClientMlp
from facegate.matching.rules.codeword import Codeword
from facegate.matching.rules.kernel import Kernel
from facegate.matching.rules.mean_l1 import MeanL1
from facegate_trainer.tflite.pack import pack_arrays

RANDOM = np.random.default_rng(0)


CENTRES = RANDOM.normal(size=(9, 64)).astype(np.float32)


OWNERS = np.repeat(np.arange(6), 4)


def outputs(person, count, seed=0):
    noise = np.random.default_rng([person, seed]).normal(0, 0.3, (count, 1, 64))
    return (CENTRES[person] + noise).astype(np.float32)


COHORT = np.concatenate([outputs(person, 4, seed=9)[:, 0] for person in range(6)])


PARTS = BundleParts(
    pack_arrays({"cohort": COHORT, "cohort.owners": OWNERS, "middle": np.zeros(64, "f4")})
)


def distance(probe, members):
    """Eq. 9."""
    return np.mean([np.abs(member - probe).sum() for member in members])


def test_mean_l1_is_equation_9_for_sets_of_any_size():
    rule, sets, probes = (
        MeanL1(PARTS, scale=2),
        [outputs(6, 3), outputs(7, 1)],
        outputs(6, 2, seed=1),
    )
    expected = [[-distance(probe, members) / 2 for members in sets] for probe in probes]
    np.testing.assert_allclose(
        rule.score(probes, stack(list(map(rule.enrol, sets)))), expected, rtol=1e-5
    )


def test_the_kernel_rule_is_the_vote_of_equation_12():
    rule = Kernel(PARTS, scale=100, width=0.1, centres=[6, 12, 24])
    members = outputs(6, 3)
    probes = np.stack(
        [share * members[0] + (1 - share) * outputs(0, 1)[0] for share in np.linspace(0, 1, 40)]
    )
    for probe, (score,) in zip(
        probes, rule.score(probes, stack([rule.enrol(members)])), strict=True
    ):
        own, shares = math.exp(-distance(probe, members) / 10), []
        for count in (6, 12, 24):
            centres = COHORT.reshape(count, -1, 64).mean(axis=1)
            shares.append(
                own / (own + sum(math.exp(-distance(probe, [each]) / 10) for each in centres))
            )
        assert 1 / (1 + math.exp(-score)) == pytest.approx(np.median(shares), abs=1e-4)


def test_a_stranger_to_the_bank_is_not_given_somebody_elses_codeword():
    book = np.sign(CENTRES[:6]).astype(np.int8)
    rule = Codeword(BundleParts(pack_arrays({"codebook": book, "middle": np.zeros(64)})), scale=1)
    np.testing.assert_array_equal(rule.enrol(outputs(2, 1)), book[2])
    assert (rule.enrol(outputs(7, 3)) != book).sum(axis=1).min() >= 16
    probe = outputs(2, 1, seed=1)
    np.testing.assert_allclose(
        -rule.score(probe, book.astype("f4"))[0], np.abs(book - probe[0]).sum(axis=1), rtol=1e-5
    )


@pytest.mark.parametrize(
    "rule",
    [
        MeanL1(PARTS, scale=150, steps=[0.1, 0.05, 0.01]),
        Kernel(PARTS, scale=150, width=0.02, centres=[6]),
        ClientMlp(PARTS, scale=1, hidden=8, epochs=60, rate=0.05, momentum=0.9),
    ],
)
@pytest.mark.parametrize("person", [2, 7])
def test_rules_accept_their_client_even_one_who_is_in_the_cohort(rule, person):
    model = stack([rule.enrol(outputs(person, 3))])
    assert rule.score(outputs(person, 5, seed=1), model).min() > 0
    assert rule.score(COHORT[person != OWNERS, None], model).max() < 0
