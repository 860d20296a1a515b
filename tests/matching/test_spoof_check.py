from types import SimpleNamespace

import pytest

from facegate.matching.spoof_check import SpoofVerdict, spoof_verdict
from facegate.vision.doorway import Doorway

LIVE, DOUBT, DOUBLE_DOUBT, SPOOF = SpoofVerdict


def verdict(chances, doorway=Doorway.UNKNOWN, repeated=False):
    return spoof_verdict(
        [SimpleNamespace(live_probability=p, doorway=doorway, repeated=repeated) for p in chances]
    )


@pytest.mark.parametrize(
    ("chance", "with_doorway", "without"),
    [(0.81, LIVE, DOUBT), (0.79, DOUBT, DOUBLE_DOUBT), (0.019, SPOOF, SPOOF)],
)
def test_the_three_zones(chance, with_doorway, without):
    assert verdict([chance], Doorway.VISIBLE) is with_doorway
    assert verdict([chance], Doorway.GONE) is without


def test_a_network_that_decides_alone_must_be_surer():
    assert [verdict([p]) for p in (0.99, 0.98, 0.79, 0.019)] == [LIVE, DOUBT, DOUBT, SPOOF]


def test_live_frames_do_not_carry_a_picture():
    assert verdict([1.0, 1.0, 0.01]) is verdict([1.0, 1.0, 0.79]) is verdict([0.79, 1.0]) is DOUBT


def test_a_frozen_picture_is_a_spoof():
    assert verdict([1.0], repeated=True) is SPOOF
