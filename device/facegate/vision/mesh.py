"""MediaPipe's face mesh: 468 points, and whether there is a face at all.

Espressif's five-point network estimates a few of them for a fifteenth of the work.
"""

import math
import threading

import cv2
import numpy as np

from facegate.arrays import Floats, Image
from facegate.runtime import Network
from facegate.vision import align
from facegate.vision import face as landmarks
from facegate.vision.face import Box, Face

SIZE = 192
FIVE_POINTS_SIZE = 48

_MARGIN = 1.5
_MIDDLE = np.s_[24:-24, 24:-24]  # What the five-point network sees of the mesh's crop.
_SURE = 2.0  # Its logit for a face that is plain enough to need no mesh.
_EYES = np.array([landmarks.LEFT_EYE, landmarks.RIGHT_EYE])
_OUTLINE = np.array(
    [landmarks.LEFT_CHEEK, landmarks.RIGHT_CHEEK, landmarks.FOREHEAD, landmarks.CHIN]
)


class Mesh:
    """Both networks take B, G, R from 0 to 255.

    `five_points` gives its logit, yaw and pitch and then, in the pixels of the mesh's crop, the
    box's side, its centre and the `FEATURES`.
    """

    def __init__(self, network: Network, five_points: Network | None = None) -> None:
        self._network, self._five_points = network, five_points
        self._running = threading.Lock()

    def fit(self, frame: Image, box: Box, roll: float, *, quick: bool = False) -> Face:
        """Fit the mesh to the face in `box`, whose eyes slope by `roll` radians.

        With `quick` it is only estimated, if the five-point network is sure of the face.
        """
        matrix, patch = crop(frame, box, roll)
        back = cv2.invertAffineTransform(matrix)
        if quick and (face := self._estimate(patch, back)):
            return face
        mesh, presence = self._run(patch)
        mesh = mesh.reshape(-1, 3)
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

    def _estimate(self, patch: Image, back: Floats) -> Face | None:
        if self._five_points is None:
            return None
        logit, yaw, pitch, side, *places = self._five_points(middle(patch))[0][0].tolist()
        if logit < _SURE:
            return None
        factor, _, shift = (complex(*column) for column in back.T.tolist())
        centre, *placed = (factor * z + shift for z in map(complex, places[::2], places[1::2]))
        points = np.full((468, 2), np.nan)
        points[landmarks.FEATURES] = [(z.real, z.imag) for z in placed]
        eyes = np.array([(z.real / 2, z.imag / 2) for z in (sum(placed[:2]), sum(placed[2:4]))])
        box = Box(centre.real, centre.imag, side * abs(factor))
        return Face(points, eyes, box, math.inf, yaw, pitch, 0, lambda: self._run(patch)[1].item())

    def _run(self, patch: Image) -> list[Floats]:
        with self._running:
            return self._network(patch)


def crop(frame: Image, box: Box, roll: float) -> tuple[Floats, Image]:
    """The matrix that takes the frame to the mesh's crop, and that crop."""
    matrix = align.square((box.x, box.y), _MARGIN * box.side, roll, SIZE)
    return matrix, cv2.warpAffine(frame, matrix, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE)


def middle(patch: Image) -> Image:
    """The five-point network's input, from the mesh's."""
    return cv2.resize(patch[_MIDDLE], (FIVE_POINTS_SIZE,) * 2, interpolation=cv2.INTER_AREA)
