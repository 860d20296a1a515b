"""The quality gates: strict at enrolment, light for probes.

A poor probe alone does not raise false accepts. A poor template does, because poor pictures of
different people look alike.
"""

import cv2
import msgspec
import numpy as np

from facegate.arrays import Floats, Image
from facegate.errors import Refusal
from facegate.vision import align
from facegate.vision import face as landmarks
from facegate.vision.face import Face

DARK = 20  # Mean grey level, of a face or of a frame without one.

_PATCH = 96
_POINTS = np.array([*landmarks.LEFT_EYE, *landmarks.RIGHT_EYE, landmarks.UNDER_NOSE])
_TARGETS = np.array([(8.5, 18.9), (32.2, 19.9), (61.7, 20.0), (85.4, 19.0), (47.0, 59.3)])
_FEATURES = np.array([*_POINTS, *landmarks.MOUTH])
_SMOOTH = cv2.getGaussianKernel(13, 1.5).ravel()
_BEND = np.convolve(_SMOOTH, [1, 0, -2, 0, 1])  # The second difference of G1.5.
_TINY = 1e-6  # Keeps a flat patch from dividing by zero.


class Quality(msgspec.Struct, frozen=True):
    """Measures of one face. `g` is its grey, aligned middle and `Gσ` that blurred by σ pixels."""

    presence: float  # The mesh's logit, which a mask lowers.
    eye_distance: float  # In the frame's pixels.
    brightness: float  # mean(g)
    focus: float  # std(G1 - G2) / std(G2 - G4)
    stillness: float  # The fine detail of G1.5 along its smoother axis, over std(g).
    noise: float  # median |g - G1| / std(g)
    eyes_visible: float  # The brightness of the eyes over that of the cheeks.
    mouth_visible: float  # Horizontal lines about the mouth, over those about the eyes.

    def enrolment_refusal(self) -> Refusal | None:
        """Why this face may not go into a template, if there is a reason."""
        gates = (
            (Refusal.TOO_FAR, self.eye_distance >= 25),
            (Refusal.COVERED, self.presence >= 12 and self.mouth_visible >= 0.35),
            (Refusal.TOO_DARK, self.brightness >= 35),
            (Refusal.EYES_HIDDEN, self.eyes_visible >= 0.5),
            (Refusal.BLURRED, self.focus >= 0.50),
            (Refusal.MOVING, self.stillness >= 0.058),
            (Refusal.NOISY, self.noise <= 0.10),
        )
        return next((refusal for refusal, passed in gates if not passed), None)


def placement_refusal(frame: Image, face: Face) -> Refusal | None:
    """Why this face cannot even be measured, if there is a reason."""
    across, down = face.points[_FEATURES].T.tolist()
    if face.presence < 0:
        return Refusal.NO_FACE
    if min(across + down) < 0 or max(across) > frame.shape[1] or max(down) > frame.shape[0]:
        return Refusal.OFF_CENTRE
    if face.eye_distance < 20:
        return Refusal.TOO_FAR
    if face.presence < 4:
        return Refusal.COVERED
    return None


class QualityAssessment:
    """A face's grey, aligned middle. Most frames need only the probe's gates, so the rest of its
    quality is measured when asked for."""

    def __init__(self, frame: Image, face: Face) -> None:
        matrix = align.similarity(face.points[_POINTS], _TARGETS)
        self._g = cv2.cvtColor(align.crop(frame, matrix, (_PATCH, _PATCH)), cv2.COLOR_BGR2GRAY)
        self._presence, self._eye_distance = face.presence, face.eye_distance
        down = cv2.sepFilter2D(self._g, cv2.CV_32F, _SMOOTH, _BEND)[2:-2]
        self._detail_down = _size(down)
        self._mouth_visible = _size(down[68:86, 26:68]) / _size(down[8:28, 8:88])

    def probe_refusal(self) -> Refusal | None:
        if _size(self._g) < DARK:
            return Refusal.TOO_DARK
        return Refusal.COVERED if self._mouth_visible < 0.2 else None

    def measure(self) -> Quality:
        g = self._g.astype(np.float32)
        g1, g2, g4 = (cv2.GaussianBlur(g, (0, 0), sigma) for sigma in (1, 2, 4))
        across = cv2.sepFilter2D(g, cv2.CV_32F, _BEND, _SMOOTH)[:, 2:-2]
        return Quality(
            presence=self._presence,
            eye_distance=self._eye_distance,
            brightness=_size(g),
            focus=_std(g1 - g2) / _std(g2 - g4),
            stillness=min(_size(across), self._detail_down) / _std(g),
            noise=float(np.median(cv2.absdiff(g, g1))) / _std(g),
            eyes_visible=_size(g[10:32, 8:88]) / _size(g[38:56, 8:88]),
            mouth_visible=self._mouth_visible,
        )


def _std(values: Floats) -> float:
    return float(cv2.meanStdDev(values)[1].item()) + _TINY


def _size(values: Floats) -> float:
    """The mean absolute value."""
    return cv2.norm(values, cv2.NORM_L1) / values.size + _TINY
