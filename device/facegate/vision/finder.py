"""Finds the one face to judge in a photo or a camera frame."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from facegate.arrays import Image
from facegate.errors import FaceError, Refusal
from facegate.vision import quality
from facegate.vision.detector import SIZE, Detection, Detector
from facegate.vision.face import Box, Face, roll
from facegate.vision.mesh import Mesh
from facegate.vision.quality import QualityAssessment
from facegate.vision.stopwatch import Stopwatch

_MAX_SIDE = 16_384
_MAX_DETECTOR_SIZE = 512
_DARK_FRAME = 20  # The mean level below which darkness is the likely reason for finding no face.
# In the detector's pixels. Beside a face this large, any other of like size is found too.
_LARGE_FACE = 28
_WEAK_LOGIT = 1.0  # A weaker detection that the mesh finds no face in is passed over.
_MAX_FITS = 4  # Detections tried in one picture.
_GOOD_FIT = 16  # The mesh's presence logit.
# Both networks take an upside-down face for an upright one, but with less confidence than this.
_SURELY_UPRIGHT = 36
_UPRIGHT_LOGIT = 2.0  # A weaker detection may be upside down, which only the mesh can tell.
_MIN_TURNED_PRESENCE = 10
_TURNED_MARGIN = 4  # Of confidence: most pictures are upright, so doubt favours that.


class _Search(NamedTuple):
    """How hard to look."""

    finest_step: float  # The picture's pixels to one of the detector's, at the last size tried.
    centre_weight: float  # The share of its size that a face half a picture off-centre gives up.
    refit: bool  # Whether a poor fit of the mesh is tried again from where it ended.
    posters: Sequence[Box] = ()  # Faces to pass over.
    quick: bool = False  # Whether five points may stand in for the mesh.


# A photographer aims at the subject. At a door, whoever stands in front must be the one judged.
_PHOTO = _Search(finest_step=2.5, centre_weight=0.55, refit=True)
_CAMERA = _Search(finest_step=5, centre_weight=0.3, refit=False)


class _Candidate(NamedTuple):
    face: Face
    logit: float  # The detector's.

    @property
    def confidence(self) -> float:
        """Both networks' logits, weighted so that their spreads are alike."""
        return self.face.presence + 8 * self.logit


class FaceFinder:
    """Both methods give a face that passes the gates for a probe, or raise FaceError."""

    def __init__(self, detector: Detector, mesh: Mesh) -> None:
        self._detector = detector
        self._mesh = mesh

    def find(
        self, photo: Image, stopwatch: Stopwatch | None = None
    ) -> tuple[Face, QualityAssessment]:
        """The largest, most central face in a photo, whichever way up the photo is."""
        stopwatch, face = stopwatch or Stopwatch(), None
        for size in _detector_sizes(photo, _PHOTO):
            found = self._any_way_up(photo, size, stopwatch)
            face = _better(face, found)
            if face and _is_large(face, photo, size):
                break
        return _assess(photo, face, stopwatch)

    def track(
        self,
        frame: Image,
        last: Face | None = None,
        stopwatch: Stopwatch | None = None,
        posters: Sequence[Box] = (),
        quick: bool = False,
    ) -> tuple[Face, QualityAssessment]:
        """The nearest face in a camera frame, other than the `posters`.

        `last` is the face in the frame before. If it is still there, the detector does not run.
        With `quick`, nor does the mesh, if the face is plainly whole, upright and uncovered.
        """
        stopwatch, search = stopwatch or Stopwatch(), _CAMERA._replace(posters=posters, quick=quick)
        face = self._follow(frame, last, quick, stopwatch) if last else None
        face = face or self._acquire(frame, search, stopwatch)
        if face and face.confirm:
            with suppress(FaceError):  # Only the mesh refuses a face.
                return _assess(frame, face, stopwatch)
            fitted = self._mesh.fit(frame, face.box, roll(face.eyes))
            face = replace(fitted, second_face=face.second_face)
        return _assess(frame, face, stopwatch)

    def _follow(self, frame: Image, last: Face, quick: bool, stopwatch: Stopwatch) -> Face | None:
        """The face where `last` was, unless it has moved far or is no longer usable."""
        face = self._mesh.fit(frame, last.box, roll(last.eyes), quick=quick)
        stopwatch.end("mesh")
        if not last.box.near(face.box) or quality.placement_refusal(frame, face):
            return None
        return replace(face, second_face=last.second_face) if last.second_face else face

    def _acquire(self, frame: Image, search: _Search, stopwatch: Stopwatch) -> Face | None:
        face = None
        for size in _detector_sizes(frame, search):
            found = self._nearest(frame, size, 0, search, stopwatch)
            if found and self._is_upside_down(frame, size, found, search, stopwatch):
                raise FaceError(Refusal.UPSIDE_DOWN)
            face = _better(face, found)
            if face and (face.presence >= _GOOD_FIT or _is_large(face, frame, size)):
                break
        return face

    def _is_upside_down(
        self, frame: Image, size: int, found: _Candidate, search: _Search, stopwatch: Stopwatch
    ) -> bool:
        if found.confidence >= _SURELY_UPRIGHT or found.face.presence < 0:
            return False
        turned = self._nearest(frame, size, 2, search._replace(quick=False), stopwatch)
        return turned is not None and _overturns(turned, found)

    def _any_way_up(self, photo: Image, size: int, stopwatch: Stopwatch) -> _Candidate | None:
        found = self._nearest(photo, size, 0, _PHOTO, stopwatch)
        if found and found.confidence >= _SURELY_UPRIGHT and _leans(found.face, 0) < math.pi / 4:
            return found
        turned = [
            each
            for turns in (1, 2, 3)
            if (each := self._nearest(photo, size, turns, _PHOTO, stopwatch))
            and _leans(each.face, turns) < math.pi / 4
            and _overturns(each, found)
        ]
        return max(turned, key=lambda each: each.confidence, default=found)

    def _nearest(
        self, frame: Image, size: int, quarter_turns: int, search: _Search, stopwatch: Stopwatch
    ) -> _Candidate | None:
        """The most prominent face that one run of the detector finds."""
        detections = [
            each
            for each in self._detector.detect(frame, size, quarter_turns)
            if all(math.dist(each.box, poster) > poster.side / 3 for poster in search.posters)
        ]
        detections.sort(key=lambda each: -_prominence(each.box, frame, search))
        stopwatch.end("detect")
        found = None
        for detection in detections[:_MAX_FITS]:
            if found is None:
                face = self._fit(frame, detection, search)
                if face.presence >= 0 or detection.logit >= _WEAK_LOGIT:
                    found = _Candidate(face, detection.logit)
            elif detection.box.side >= quality.LIKE_SIZE**2 * found.face.box.side:
                found = found._replace(face=self._beside(frame, found.face, detection))
        stopwatch.end("mesh")
        return found

    def _fit(self, frame: Image, detection: Detection, search: _Search) -> Face:
        quick = search.quick and detection.logit >= _UPRIGHT_LOGIT
        face = self._mesh.fit(frame, detection.box, detection.roll, quick=quick)
        if search.refit and (face.presence < _GOOD_FIT or not detection.box.near(face.box)):
            again = self._mesh.fit(frame, face.box, roll(face.eyes))
            return max(face, again, key=lambda each: each.presence)
        return face

    def _beside(self, frame: Image, face: Face, detection: Detection) -> Face:
        """`face`, with the size of the detected one noted if that is another whole face."""
        other = self._mesh.fit(frame, detection.box, detection.roll)
        apart = math.dist(face.box[:2], other.box[:2]) > face.box.side / 2
        if not apart or quality.placement_refusal(frame, other):
            return face
        size = _side_in_view(other.box, frame) / _side_in_view(face.box, frame)
        return replace(face, second_face=max(face.second_face, size))


def _assess(
    frame: Image, face: Face | None, stopwatch: Stopwatch
) -> tuple[Face, QualityAssessment]:
    refusal = quality.placement_refusal(frame, face) if face else Refusal.NO_FACE
    if face is None or refusal:
        dark = max(cv2.mean(frame[::8, ::8])) < _DARK_FRAME
        raise _refused(face, Refusal.TOO_DARK if dark else refusal or Refusal.NO_FACE)
    assessment = QualityAssessment(frame, face)
    stopwatch.end("quality")
    if refusal := assessment.probe_refusal():
        raise _refused(face, refusal)
    return face, assessment


def _refused(face: Face | None, reason: Refusal) -> FaceError:
    """The error, with the place of the face if there is one."""
    error = FaceError(reason)
    if face and face.presence >= 0:
        error.box = face.box
    return error


def _detector_sizes(frame: Image, search: _Search) -> list[int]:
    """The sizes to detect at, smallest first. Each finds faces about half as large as the last."""
    finest = 64 * round(max(frame.shape[:2]) / search.finest_step / 64)
    return sorted({max(SIZE, min(size, finest)) for size in (SIZE, 2 * SIZE, _MAX_DETECTOR_SIZE)})


def _better(earlier: Face | None, found: _Candidate | None) -> Face | None:
    """What a finer search found, unless that is no face."""
    return found.face if found and (earlier is None or found.face.presence >= 0) else earlier


def _is_large(face: Face, frame: Image, size: int) -> bool:
    return face.presence >= 0 and face.box.side * size >= _LARGE_FACE * max(frame.shape[:2])


def _prominence(box: Box, frame: Image, search: _Search) -> float:
    height, width = frame.shape[:2]
    off_centre = math.hypot(box.x - width / 2, box.y - height / 2) / (max(height, width) / 2)
    return float(box.side * (1 - search.centre_weight * off_centre))


def _side_in_view(box: Box, frame: Image) -> float:
    """The box's side, less what the picture's edge cuts off."""
    height, width = frame.shape[:2]
    margin = min(box.x, box.y, width - box.x, height - box.y)
    return float(box.side / 2 + min(max(margin, 0), box.side / 2))


def _leans(face: Face, quarter_turns: int) -> float:
    """The radians by which the face leans in the picture, once that is turned."""
    return abs(math.remainder(roll(face.eyes) - quarter_turns * math.pi / 2, math.tau))


def _overturns(turned: _Candidate, found: _Candidate | None) -> bool:
    """Whether a face in the turned picture is to be believed over what was found unturned."""
    if turned.face.presence < _MIN_TURNED_PRESENCE:
        return False
    return (
        found is None
        or not found.face.upright
        or turned.confidence > found.confidence + _TURNED_MARGIN
    )


def as_frame(image: object) -> Image:
    """`image` as contiguous B, G, R uint8. FaceError if it is not a picture in bytes."""
    if not isinstance(image, np.ndarray):
        problem = f"this is a {type(image).__name__}: `read_image` turns a file into an array"
    elif image.dtype != np.uint8:
        problem = f"this array holds {image.dtype}: scale it to 0 to 255 and convert it to uint8"
    elif image.ndim not in (2, 3) or image.shape[2:] not in ((), (1,), (3,), (4,)):
        problem = f"this array's shape is {image.shape}: put the three colours last"
    elif not 0 < min(image.shape[:2]) <= max(image.shape[:2]) <= _MAX_SIDE:
        problem = f"this array's shape is {image.shape}: each side must be 1 to {_MAX_SIDE}"
    elif image.shape[2:] == (3,):
        return np.ascontiguousarray(image)
    else:
        code = cv2.COLOR_BGRA2BGR if image.shape[2:] == (4,) else cv2.COLOR_GRAY2BGR
        return cv2.cvtColor(image, code)
    raise FaceError(
        Refusal.UNREADABLE, f"a frame is a (height, width, 3) uint8 array of B, G, R, but {problem}"
    )
