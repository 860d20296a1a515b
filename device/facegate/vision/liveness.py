"""The passive spoof check: MiniFASNetV2 on the face and its surroundings."""

import cv2
import numpy as np

from facegate.arrays import Image
from facegate.runtime import Network
from facegate.vision.face import Box

SIZE = 80
LIVE = 0.8  # The probability above which a frame, or the mean of an attempt's, is live.

_SURROUND = 2.7


class SpoofCheck:
    def __init__(self, network: Network) -> None:
        self._network = network

    def __call__(self, frame: Image, box: Box) -> float:
        """The probability that this is a live face, and not a print or a screen."""
        patch = surroundings(frame, box)
        (logits,) = self._network(patch)
        odds = np.exp(logits[0] - logits.max())
        return float(odds[1] / odds.sum())


def surroundings(frame: Image, box: Box) -> Image:
    """The network's input: a square about the face, shrunk and shifted to stay in the frame."""
    height, width = frame.shape[:2]
    side = min(round(_SURROUND * box.side), height, width)
    left = min(max(round(box.x - side / 2), 0), width - side)
    top = min(max(round(box.y - side / 2), 0), height - side)
    return cv2.resize(frame[top : top + side, left : left + side], (SIZE, SIZE))
