"""The spoof networks: how live a face and its surroundings look in one frame."""

import math
from collections.abc import Sequence
from operator import mul
from statistics import fmean

import cv2
import msgspec
import numpy as np

from facegate.arrays import Floats, Image
from facegate.errors import BundleError
from facegate.runtime import Network
from facegate.vision import motion
from facegate.vision.face import Box

# Each network's own limits are mapped to these, so a probability means one thing in any bundle.
LIVE = 0.8  # Above this probability a face is clearly live.
# Where nearly all of the doorway shows, only a cut-out is left to stop, and this is enough.
LIVE_IN_CLEAR_DOORWAY = 0.25
SPOOF = 0.02  # Below this it is clearly a picture. In between, the networks are unsure.

SETTINGS_PART = "liveness.settings"  # A bundle's list of `SpoofNetworkSettings`, in JSON.

_NEUTRAL = 0.98, 1.0, 1.02  # B, G, R of a frame under white light: skin warms it.
_TINTS = np.array([[1, -1, 0], [0, -1, 1]]) / _NEUTRAL  # Blue and red, each less green.
_WELL_LIT = 110  # A darker crop is brightened to this mean. Darkening a bright one does harm.
_MIN_LEVEL = 8  # A channel with a lower mean is mostly noise, and is amplified no further.
_MIN_COLOUR = 1.5  # Grey levels between the channels of a balanced crop that has any colour.
_MIN_FACE_LEVEL = 20  # In a darker face the networks see mostly noise.
_UNSURE = 0.2
_MAX_LOG_ODDS = 30.0


class SpoofNetworkSettings(msgspec.Struct, frozen=True):
    """How to use one of a bundle's spoof networks.

    A network takes a B, G, R crop from 0 to 255, of any size, and gives a logit for each class.
    The defaults suit MiniFASNetV2, which is what a bundle without these settings holds.
    """

    part: str = "liveness"
    crop: float = 2.7  # The side of the crop, in sides of the face.
    live_class: int = 1
    live_above: float = -1.0  # The log-odds of `live_class` that every frame of a pass must beat.
    spoof_below: float = -4.5  # The log-odds that are a clear spoof.

    def __post_init__(self) -> None:
        if not (self.crop > 0 and self.live_class >= 0 and self.spoof_below < self.live_above):
            raise ValueError("it needs crop > 0, live_class >= 0 and spoof_below < live_above")


class SpoofCheck:
    """Runs a bundle's spoof networks on a frame, and averages their log-odds."""

    def __init__(self, networks: Sequence[tuple[Network, SpoofNetworkSettings]]) -> None:
        for network, settings in networks:
            logits = network(np.zeros(network.shape[1:], np.float32))[0]
            if logits.size <= max(settings.live_class, 1):
                raise BundleError(f"{settings.part} has too few classes", "build it again")
        self._networks = networks

    def __call__(self, frame: Image, box: Box) -> float:
        """The probability that this is a live face, and not a print or a screen."""
        if _face_level(frame, box) < _MIN_FACE_LEVEL:
            return _UNSURE
        scores, grey = [], False
        for network, settings in self._networks:
            crop = balanced_crop(frame, box, settings.crop, network.shape[1:3])
            grey |= _colour(crop) < _MIN_COLOUR
            others = network(crop)[0].ravel().tolist()
            live, most = others.pop(settings.live_class), max(others)
            live -= most + math.log(sum(math.exp(each - most) for each in others))
            share = (live - settings.spoof_below) / (settings.live_above - settings.spoof_below)
            scores.append(_log_odds(SPOOF) + share * (_log_odds(LIVE) - _log_odds(SPOOF)))
        probability = _probability(fmean(scores))
        # The networks know only colour pictures, so a grey one is at best in doubt.
        return min(probability, _UNSURE) if grey else probability


def pooled(probabilities: Sequence[float]) -> float:
    """The probability for several frames of one face, by their mean log-odds."""
    return _probability(fmean(map(_log_odds, probabilities)))


def balanced_crop(frame: Image, box: Box, sides: float, shape: Sequence[int]) -> Floats:
    """A square about the face, cut to fit the frame, as it would look under good white light.

    The channels are scaled until the whole frame is neutral on average, which undoes any colour
    cast. Without that, a print under a warm lamp looks live.
    """
    height, width = frame.shape[:2]
    across, down = (max(min(round(sides * box.side), most), 1) for most in (width, height))
    left = min(max(round(box.x - across / 2), 0), width - across)
    top = min(max(round(box.y - down / 2), 0), height - down)
    crop = cv2.resize(frame[top : top + down, left : left + across], (shape[1], shape[0]))
    light = [max(level, _MIN_LEVEL) for level in cv2.mean(motion.subsample(frame))[:3]]
    gains = [white * sum(light) / 3 / level for white, level in zip(_NEUTRAL, light, strict=True)]
    brighter = max(_WELL_LIT / max(sum(map(mul, gains, cv2.mean(crop))) / 3, _MIN_LEVEL), 1)
    return cv2.transform(crop, brighter * np.diag(gains)).astype(np.float32)


def _face_level(frame: Image, box: Box) -> float:
    """The mean of the face's brightest channel."""
    left, top = (max(round(centre - box.side / 3), 0) for centre in (box.x, box.y))
    side = round(2 * box.side / 3)
    return max(cv2.mean(frame[top : top + side : 8, left : left + side : 8]))


def _colour(crop: Floats) -> float:
    """How far blue and red typically are from green, in patches large enough to hide noise."""
    tints = cv2.transform(cv2.resize(crop, (10, 10), interpolation=cv2.INTER_AREA), _TINTS)
    return cv2.norm(tints, cv2.NORM_L1) / tints.size


def _log_odds(probability: float) -> float:
    least = math.exp(-_MAX_LOG_ODDS)
    return math.log(max(probability, least) / max(1 - probability, least))


def _probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(-max(log_odds, -_MAX_LOG_ODDS)))
