"""Poor conditions, staged on good frames. Sizes are in eye distances, so any set can be used."""

import cv2
import numpy as np

_JAW = [234, 93, 132, 58, 172, 136, 150, 149, 176, 148, 152]
_JAW += [377, 400, 378, 379, 365, 397, 288, 361, 323, 454]


def _eyes_apart(face):
    return np.hypot(*(face.eyes[1] - face.eyes[0]))


def defocus(sigma):
    return lambda frame, face, random: cv2.GaussianBlur(frame, (0, 0), sigma * _eyes_apart(face))


def motion(length):
    return lambda frame, face, random: cv2.blur(frame, (round(length * _eyes_apart(face)), 1))


def dark(gain, noise):
    def degrade(frame, face, random):
        grain = random.standard_normal(frame.shape, np.float32) * noise
        return (frame * np.float32(gain) + grain).clip(0, 255).astype(np.uint8)

    return degrade


def far(eyes_apart):
    def degrade(frame, face, random):
        scale = eyes_apart / _eyes_apart(face)
        return cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)

    return degrade


def mask(colour, top):
    """A plain mask from the jaw up to the mesh point `top` on the nose."""

    def degrade(frame, face, random):
        outline = face.points[[*_JAW, top]].round().astype(np.int32)
        return cv2.fillPoly(frame.copy(), [outline], colour)

    return degrade


def sunglasses(frame, face, random):
    lens = (round(0.4 * _eyes_apart(face)), round(0.28 * _eyes_apart(face)))
    frame = frame.copy()
    for eye in face.eyes.round().astype(int).tolist():
        cv2.ellipse(frame, eye, lens, 0, 0, 360, (25, 22, 20), -1)
    return frame


def grey(frame, face, random):
    return cv2.cvtColor(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


CONDITIONS = {
    "grey": grey,
    "slight defocus": defocus(0.02),
    "defocus": defocus(0.035),
    "heavy defocus": defocus(0.06),
    "slight motion": motion(0.1),
    "motion": motion(0.2),
    "dim": dark(0.45, 2),
    "dark": dark(0.25, 2),
    "dark and grainy": dark(0.3, 6),
    "far": far(36),
    "farthest": far(27),
    "blue mask": mask((225, 200, 150), 195),
    "white mask": mask((235, 235, 235), 6),
    "black mask": mask((25, 25, 25), 195),
    "mask under the nose": mask((225, 200, 150), 2),
    "sunglasses": sunglasses,
}
