import cv2
import msgspec
import numpy as np
import pytest

from facegate import Verifier, read_image
from facegate.errors import BundleError
from facegate.matching.bundle_parts import BundleParts
from facegate.matching.extractor import load_spoof_check
from facegate.vision.face import Box
from facegate.vision.liveness import (
    LIVE,
    SETTINGS_PART,
    SPOOF,
    SpoofNetworkSettings,
    balanced_crop,
    pooled,
)
from facegate_trainer.networks.vision import pack_spoof_networks
from tests.support.spoofs import LIGHTS, lit, room

FRAME, BOX = room(3), Box(320, 240, 100)


@pytest.fixture(scope="module")
def live_verifier(live_bundle_path):
    return Verifier.load(live_bundle_path)


@pytest.fixture
def chance(live_verifier):
    """The probability for FRAME from copies of the real network, one for each set of options."""
    model = live_verifier.bundle.parts["liveness"]

    def run(*options):
        packed = pack_spoof_networks([(model, SpoofNetworkSettings(**each)) for each in options])
        return load_spoof_check(BundleParts(packed))(FRAME, BOX)

    return run


@pytest.mark.parametrize("light", ["warm", "green", "cool", "dim"])
def test_the_network_is_shown_the_same_crop_in_any_light(light):
    dusk = cv2.convertScaleAbs(FRAME, alpha=0.8)
    plain, other = (balanced_crop(each, BOX, 2.7, (80, 60)) for each in (dusk, lit(dusk, light)))
    assert plain.shape == (80, 60, 3)
    assert np.abs(plain - other).mean() < 1.5


def test_the_bundle_gives_the_crop_the_class_and_the_limits(chance):
    usual = chance({})
    assert chance({"crop": 4}) != usual != chance({"live_class": 2})
    assert chance({"spoof_below": -60, "live_above": -50}) > LIVE
    assert chance({"spoof_below": 50, "live_above": 60}) < SPOOF


def test_a_second_network_is_averaged_in(chance):
    both = chance({}, {"part": "liveness.2", "crop": 4})
    assert both == pytest.approx(pooled([chance({}), chance({"crop": 4})]))


def test_a_bundle_from_before_the_settings_gets_the_same_check(live_verifier, chance):
    parts = {k: v for k, v in live_verifier.bundle.parts.items() if k != SETTINGS_PART}
    assert load_spoof_check(BundleParts(parts))(FRAME, BOX) == chance({})


@pytest.mark.parametrize("settings", [[], [{"live_class": 3}], [{"crop": 0}], [{"part": "x"}], 7])
def test_wrong_settings_are_refused(live_verifier, settings):
    parts = {**live_verifier.bundle.parts, SETTINGS_PART: msgspec.json.encode(settings)}
    with pytest.raises(BundleError, match="build it again"):
        load_spoof_check(BundleParts(parts))


@pytest.mark.parametrize("light", LIGHTS)
def test_prints_are_not_live_in_any_light(live_verifier, shared_data, light):
    paths = sorted(shared_data.glob("nuaa/print/0004/*_03/*.jpg"))[::4]
    assert not any(live_verifier.sample(lit(read_image(path), light)).live for path in paths)


def test_a_live_face_passes_in_colour_and_never_in_grey(live_verifier, shared_data):
    frames = [read_image(path) for path in sorted(shared_data.glob("nuaa/live/0004/*/*"))[::6]]
    assert all(live_verifier.sample(frame).live for frame in frames)
    assert not any(live_verifier.sample(frame[..., 1]).live for frame in frames)
