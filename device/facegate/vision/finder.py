"""From a frame to the one face in it that may be judged."""

import cv2
import numpy as np

from facegate.arrays import Image
from facegate.errors import FaceError, Refusal
from facegate.vision import quality
from facegate.vision.detector import Detector
from facegate.vision.face import Face, roll
from facegate.vision.mesh import Mesh
from facegate.vision.stopwatch import Stopwatch

_LONGEST_SIDE = 16_384


class FaceFinder:
    def __init__(self, detector: Detector, mesh: Mesh) -> None:
        self._detector = detector
        self._mesh = mesh

    def find(
        self, frame: Image, last: Face | None = None, laps: Stopwatch | None = None
    ) -> tuple[Face, quality.QualityAssessment]:
        """The nearest face, if it passes the gates for a probe. FaceError says why not.

        `last` is the face in the frame before. If it is still there, the detector is spared.
        """
        laps = laps or Stopwatch()
        face = self._follow(frame, last, laps) if last else None
        face = face or self._detect(frame, laps)
        inspection = quality.QualityAssessment(frame, face)
        laps.end("quality")
        if refusal := inspection.probe_refusal():
            raise FaceError(refusal)
        return face, inspection

    def _follow(self, frame: Image, last: Face, laps: Stopwatch) -> Face | None:
        """The face where `last` was, unless it has moved far or is no longer usable."""
        face = self._mesh.fit(frame, last.box, roll(last.eyes))
        laps.end("mesh")
        held = last.box.near(face.box) and quality.placement_refusal(frame, face) is None
        return face if held else None

    def _detect(self, frame: Image, laps: Stopwatch) -> Face:
        found = self._detector.nearest(frame)
        laps.end("detect")
        refusal = Refusal.NO_FACE
        if found is not None:
            face = self._mesh.fit(frame, *found)
            laps.end("mesh")
            if (misplaced := quality.placement_refusal(frame, face)) is None:
                return face
            refusal = misplaced
        dark = max(cv2.mean(frame[::8, ::8])) < quality.DARK
        raise FaceError(Refusal.TOO_DARK if dark else refusal)


def as_frame(image: object) -> Image:
    """`image` as contiguous B, G, R uint8. FaceError if it is not a picture in bytes."""
    if not isinstance(image, np.ndarray):
        problem = f"this is a {type(image).__name__}: `read_image` turns a file into an array"
    elif image.dtype != np.uint8:
        problem = f"this array holds {image.dtype}: scale it to 0 to 255 and convert it to uint8"
    elif image.ndim not in (2, 3) or image.shape[2:] not in ((), (1,), (3,), (4,)):
        problem = f"this array's shape is {image.shape}: put the three colours last"
    elif not 0 < min(image.shape[:2]) <= max(image.shape[:2]) <= _LONGEST_SIDE:
        problem = f"this array's shape is {image.shape}: each side must be 1 to {_LONGEST_SIDE}"
    elif image.shape[2:] == (3,):
        return np.ascontiguousarray(image)
    else:
        code = cv2.COLOR_BGRA2BGR if image.shape[2:] == (4,) else cv2.COLOR_GRAY2BGR
        return cv2.cvtColor(image, code)
    raise FaceError(
        Refusal.UNREADABLE, f"a frame is a (height, width, 3) uint8 array of B, G, R, but {problem}"
    )
