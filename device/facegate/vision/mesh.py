"""MediaPipe's face mesh: 468 points, and whether there is a face at all."""

import math

import cv2
import numpy as np

from facegate.arrays import Image
from facegate.runtime import Network
from facegate.vision import align
from facegate.vision import face as landmarks
from facegate.vision.face import Box, Face

SIZE = 192

_MARGIN = 1.5
_EYES = np.array([landmarks.LEFT_EYE, landmarks.RIGHT_EYE])
_OUTLINE = np.array(
    [landmarks.LEFT_CHEEK, landmarks.RIGHT_CHEEK, landmarks.FOREHEAD, landmarks.CHIN]
)


class Mesh:
    """The network takes B, G, R from 0 to 255."""

    def __init__(self, network: Network) -> None:
        self._network = network

    def fit(self, frame: Image, box: Box, roll: float) -> Face:
        """Fit the mesh to the face in `box`, whose eyes slope by `roll` radians."""
        matrix = align.square((box.x, box.y), _MARGIN * box.side, roll, SIZE)
        patch = cv2.warpAffine(frame, matrix, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE)
        mesh, presence = self._network(patch)
        mesh = mesh.reshape(-1, 3)
        back = cv2.invertAffineTransform(matrix)
        # The mesh measures from the corner of a pixel, and OpenCV from its middle.
        coordinates = back[:, :2] @ (mesh[:, :2].T - 0.5) + back[:, 2:]
        points = coordinates.T
        eyes = points[_EYES].sum(axis=1) / 2
        left, right, top, bottom = mesh[_OUTLINE].tolist()
        yaw = math.degrees(math.atan2(right[2] - left[2], right[0] - left[0]))
        pitch = math.degrees(math.atan2(top[2] - bottom[2], bottom[1] - top[1]))
        (x0, y0), (x1, y1) = coordinates.min(axis=1).tolist(), coordinates.max(axis=1).tolist()
        fitted = Box((x0 + x1) / 2, (y0 + y1) / 2, max(x1 - x0, y1 - y0))
        return Face(points, eyes, fitted, presence.item(), yaw, pitch)
