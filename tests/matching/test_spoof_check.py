from types import SimpleNamespace

import pytest

from facegate.matching.spoof_check import SpoofVerdict, spoof_verdict
from facegate.vision.doorway import Doorway

LIVE, DOUBT, DOUBLE_DOUBT, SPOOF = SpoofVerdict


def verdict(chances, doorway=Doorway.VISIBLE, repeated=False):
    return spoof_verdict(
        [SimpleNamespace(live_probability=p, doorway=doorway, repeated=repeated) for p in chances]
    )


@pytest.mark.parametrize(
    ("chance", "clear", "visible", "unknown", "gone"),
    [
        (1.0, LIVE, LIVE, DOUBT, DOUBT),
        (0.79, LIVE, DOUBT, DOUBT, DOUBT),
        (0.24, DOUBT, DOUBT, DOUBT, DOUBLE_DOUBT),
        (0.019, SPOOF, SPOOF, SPOOF, SPOOF),
    ],
)
def test_the_network_alone_never_passes(chance, clear, visible, unknown, gone):
    doorways = Doorway.CLEAR, Doorway.VISIBLE, Doorway.UNKNOWN, Doorway.GONE
    assert [verdict([chance], each) for each in doorways] == [clear, visible, unknown, gone]


def test_live_frames_do_not_carry_a_picture():
    assert verdict([1.0, 1.0, 0.01]) is verdict([1.0, 1.0, 0.79]) is verdict([0.79, 1.0]) is DOUBT


def test_a_frozen_picture_is_a_spoof():
    assert verdict([1.0], repeated=True) is SPOOF
