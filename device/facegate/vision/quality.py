"""The quality gates: strict at enrolment, light for probes.

A poor probe alone does not raise false accepts. A poor template does, because poor pictures of
different people look alike. No gate depends on the skin's grey level.
"""

import cv2
import msgspec
import numpy as np

from facegate.arrays import Floats, Image
from facegate.errors import Refusal
from facegate.vision import align
from facegate.vision import face as landmarks
from facegate.vision.face import Face

LIKE_SIZE = 0.7  # A second face this large, beside the first, leaves it unclear who is meant.

_PATCH = 96
_POINTS = np.array([*landmarks.LEFT_EYE, *landmarks.RIGHT_EYE, landmarks.UNDER_NOSE])
_TARGETS = np.array([(8.5, 18.9), (32.2, 19.9), (61.7, 20.0), (85.4, 19.0), (47.0, 59.3)])
# Parts of the patch.
_EYE_OPENINGS = np.s_[14:25, 10:31], np.s_[14:25, 63:84]
_EYE_BAND = np.s_[8:28, 8:88]
_MOUTH = np.s_[68:86, 26:68]

_SMOOTH = cv2.getGaussianKernel(13, 1.5).ravel()
_BEND = np.convolve(_SMOOTH, [1, 0, -2, 0, 1])  # The second difference of G1.5.
_ROUNDING = 0.25  # The median error of rounding to 8 bits: no picture has less noise.
_MIN_PROBE_SIGNAL = 3  # std(g), in grey levels.
_TINY = 1e-6  # Keeps a flat patch from dividing by zero.


class Quality(msgspec.Struct, frozen=True):
    """Measures of one face. `g` is its grey, aligned middle and `Gσ` that blurred by σ pixels."""

    presence: float  # The mesh's logit, which a mask lowers.
    eye_distance: float  # In the frame's pixels.
    brightness: float  # mean(g). It chooses a refusal's wording, and refuses nobody.
    focus: float  # std(G1 - G2) / std(G2 - G4)
    stillness: float  # The fine detail of G1.5 along its smoother axis, over std(g).
    noise: float  # median |g - G1| / std(g): the noise over the signal.
    eyes_visible: float  # std(G1) within the clearer eye, over std(g). A dark lens is flat.
    mouth_visible: float  # Horizontal lines about the mouth, over those about the eyes.
    second_face: float = 0  # The size of the largest other face in the picture, over this one's.

    def enrolment_refusal(self) -> Refusal | None:
        """Why this face may not go into a template, if there is a reason."""
        # A beard lowers the presence as a mask does, but leaves the lines of the mouth.
        mouth_needed = 0.28 if self.presence >= 12 else 0.6
        gates = (
            (Refusal.SEVERAL_FACES, self.second_face < LIKE_SIZE),
            (Refusal.TOO_FAR, self.eye_distance >= 25),
            (Refusal.COVERED, self.presence >= 8 and self.mouth_visible >= mouth_needed),
            (Refusal.TOO_DARK if self.brightness < 35 else Refusal.NOISY, self.noise <= 0.11),
            (Refusal.BLURRED, self.focus >= 0.50),  # First, since blur flattens the eyes too.
            (Refusal.EYES_HIDDEN, self.eyes_visible >= 0.22),
            (Refusal.MOVING, self.stillness >= 0.058),
        )
        return next((refusal for refusal, passed in gates if not passed), None)


def placement_refusal(frame: Image, face: Face) -> Refusal | None:
    """Why this face cannot even be measured, if there is a reason."""
    across, down = face.points[landmarks.FEATURES].T.tolist()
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
    """Measures one face: at once for a probe's gates, and fully only if `measure` is called.

    `aligned` is the grey middle of the face, 96 pixels square.
    """

    def __init__(self, frame: Image, face: Face) -> None:
        matrix = align.similarity(face.points[_POINTS], _TARGETS)
        self.aligned = cv2.cvtColor(align.crop(frame, matrix, (_PATCH, _PATCH)), cv2.COLOR_BGR2GRAY)
        self._face = face
        self._signal = _std(self.aligned)
        down = cv2.sepFilter2D(self.aligned, cv2.CV_32F, _SMOOTH, _BEND)[2:-2]
        self._detail_down = _mean_abs(down)
        self._mouth_visible = _mean_abs(down[_MOUTH]) / _mean_abs(down[_EYE_BAND])

    def probe_refusal(self) -> Refusal | None:
        """Why this face may not even be compared or, if it was estimated, needs the mesh."""
        if self._signal < _MIN_PROBE_SIGNAL:
            return Refusal.TOO_DARK
        mouth_needed = 0.6 if self._face.confirm else 0.2
        return Refusal.COVERED if self._mouth_visible < mouth_needed else None

    def measure(self) -> Quality:
        g = self.aligned.astype(np.float32)
        g1, g2, g4 = (cv2.GaussianBlur(g, (0, 0), sigma) for sigma in (1, 2, 4))
        across = cv2.sepFilter2D(g, cv2.CV_32F, _BEND, _SMOOTH)[:, 2:-2]
        return Quality(
            presence=self._face.confirm() if self._face.confirm else self._face.presence,
            eye_distance=self._face.eye_distance,
            brightness=_mean_abs(g),
            focus=_std(g1 - g2) / _std(g2 - g4),
            stillness=min(_mean_abs(across), self._detail_down) / self._signal,
            noise=max(float(np.median(cv2.absdiff(g, g1))), _ROUNDING) / self._signal,
            eyes_visible=max(_std(g1[eye]) for eye in _EYE_OPENINGS) / self._signal,
            mouth_visible=self._mouth_visible,
            second_face=self._face.second_face,
        )


def _std(values: Floats | Image) -> float:
    return float(cv2.meanStdDev(values)[1].item()) + _TINY


def _mean_abs(values: Floats) -> float:
    return cv2.norm(values, cv2.NORM_L1) / values.size + _TINY
