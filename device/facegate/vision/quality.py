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
_POINTS = [*landmarks.LEFT_EYE, *landmarks.RIGHT_EYE, landmarks.UNDER_NOSE]
_TARGETS = np.array([(8.5, 18.9), (32.2, 19.9), (61.7, 20.0), (85.4, 19.0), (47.0, 59.3)])
_FEATURES = [*_POINTS, *landmarks.MOUTH]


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

    def probe_refusal(self) -> Refusal | None:
        if self.brightness < DARK:
            return Refusal.TOO_DARK
        return Refusal.COVERED if self.mouth_visible < 0.2 else None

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
    features = face.points[_FEATURES]
    if face.presence < 0:
        return Refusal.NO_FACE
    if features.min() < 0 or (features.max(axis=0) > frame.shape[1::-1]).any():
        return Refusal.OFF_CENTRE
    if face.eye_distance < 20:
        return Refusal.TOO_FAR
    if face.presence < 4:
        return Refusal.COVERED
    return None


def measure(frame: Image, face: Face) -> Quality:
    patch = align.crop(frame, align.similarity(face.points[_POINTS], _TARGETS), (_PATCH, _PATCH))
    g = cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY).astype(np.float32)
    g1, g15, g2, g4 = (cv2.GaussianBlur(g, (0, 0), sigma) for sigma in (1, 1.5, 2, 4))
    contrast = _std(g)
    across, down = (np.abs(a[4:] + a[:-4] - 2 * a[2:-2]) for a in (g15.T, g15))
    residue = cv2.absdiff(g, g1).ravel()
    return Quality(
        presence=face.presence,
        eye_distance=face.eye_distance,
        brightness=cv2.mean(g)[0],
        focus=_std(g1 - g2) / _std(g2 - g4),
        stillness=min(cv2.mean(across.T)[0], cv2.mean(down)[0]) / contrast,
        noise=float(np.partition(residue, len(residue) // 2)[len(residue) // 2]) / contrast,
        eyes_visible=cv2.mean(g[10:32, 8:88])[0] / max(cv2.mean(g[38:56, 8:88])[0], 1),
        mouth_visible=cv2.mean(down[68:86, 26:68])[0] / max(cv2.mean(down[8:28, 8:88])[0], 1e-3),
    )


def _std(values: Floats) -> float:
    return max(float(cv2.meanStdDev(values)[1].item()), 1e-3)
