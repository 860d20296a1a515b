import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facegate.matching.rules.stepped_search import majority, stepped_threshold


def distance(probe, members):
    """Eq. 9."""
    return np.mean([np.abs(member - probe).sum() for member in members])


distances = st.lists(st.integers(0, 40), min_size=1, max_size=12).map(
    lambda each: np.array(each) / 8
)


@given(distances, distances, st.sampled_from([0.125, 0.25, 1.0]))
def test_the_stepped_search_stops_just_before_the_total_error_rises(genuine, impostor, step):
    steps = step * np.arange(round(5 / step) + 1)
    totals = np.round([(genuine > at).mean() + (impostor <= at).mean() for at in steps], 9)
    found = stepped_threshold(genuine, impostor, step)
    assert (genuine > found).mean() + (impostor <= found).mean() == pytest.approx(totals.min())
    if totals[-1] > totals.min():
        assert found == steps[totals == totals.min()][-1]


def test_the_stepped_search_never_settles_for_letting_everyone_in():
    assert stepped_threshold(np.array([0.35]), np.array([0.31, 0.32]), 0.1) == pytest.approx(0.3)


@given(st.lists(st.integers(0, 9), min_size=1, max_size=7), st.integers(0, 9))
def test_the_vote_accepts_what_most_thresholds_accept(thresholds, distance):
    votes = sum(distance <= threshold for threshold in thresholds)
    assert (distance <= majority(thresholds)) == (votes > len(thresholds) / 2)
