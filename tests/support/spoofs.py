"""Rooms, lights and attacks, staged from real pictures."""

import cv2
import numpy as np

# B, G, R gains. Pink is a camera with no infrared filter, which also loses half its saturation.
LIGHTS = {
    "plain": (1, 1, 1),
    "warm": (0.75, 0.95, 1.15),
    "pink": (1.05, 0.85, 1.2),
    "green": (0.85, 1.15, 0.85),
    "cool": (1.2, 1, 0.8),
    "dim": (0.5, 0.5, 0.5),
    "bright": (1.4, 1.4, 1.4),
}

# Ways to hold a print, as arguments of `on_paper`.
PAPERS = {
    "flat": {},
    "curled a little": {"curl": 1},
    "curled": {"curl": 1.8},
    "curled tightly": {"curl": 2.4},
    "curled inwards": {"curl": -1},
    "curled on a slant": {"curl": 1.8, "axis": 37},
    "folded down the nose": {"fold": 1},
    "folded on a slant": {"fold": 0.8, "axis": -22},
    "folded across the nose": {"fold": 1.2, "axis": 90},
    "folded and curled": {"fold": 0.6, "curl": 1, "axis": 7},
}


def lit(frame, light):
    colours = np.eye(3)
    if light == "pink":
        colours = (colours + np.array([0.114, 0.587, 0.299])) / 2
    return cv2.transform(frame, np.diag(LIGHTS[light]) @ colours)


def room(seed):
    """A 640×480 scene of furniture-sized shapes."""
    random = np.random.default_rng(seed)
    frame = np.full((480, 640, 3), 120, np.uint8)
    for _ in range(150):
        corner, size = random.integers(-40, 640, 2), random.integers(15, 120, 2)
        colour = (random.integers(40, 180) + random.integers(-25, 25, 3)).tolist()
        cv2.rectangle(frame, corner.tolist(), (corner + size).tolist(), colour, cv2.FILLED)
    return frame


def shaken(frame, seed, *, noise=0.0, shift=0.0):
    """The frame with Gaussian noise of this σ, moved by up to `shift` pixels each way."""
    cv2.setRNGSeed(seed + 1)
    move = np.column_stack([np.eye(2), np.random.default_rng(seed).uniform(-shift, shift, 2)])
    moved = cv2.warpAffine(frame, move, frame.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
    grain = cv2.randn(np.empty(frame.shape, np.float32), (0,) * 3, (noise,) * 3)
    return cv2.add(moved, grain, dtype=cv2.CV_8U)


def on_paper(frame, box, degrees, curl=0.0, fold=0.0, axis=0.0):
    """The frame as a print held up in a room, and turned `degrees` about the face's upright.

    It is curled `curl` radians a face, and folded `fold` radians at the face's middle, both about
    a line `axis` degrees from upright. Each pixel's ray is followed to where it meets the paper.
    """
    x, y, side = box
    along = np.linspace(-1.1, 1.1, 201)  # Lengths are in faces, and the camera is three away.
    section = np.cumsum(np.exp(1j * (curl * along + fold / 2 * np.sign(along)))) * 0.011
    slant = np.exp(1j * np.radians(axis))

    def from_paper(across, down, away):
        """A vector's part in the plane of the paper's cross-section, and its part on the axis."""
        turned = (across + 1j * away) * np.exp(-1j * np.radians(degrees))
        flat = (turned.real + 1j * down) / slant
        return flat.real + 1j * turned.imag, flat.imag

    down, across = np.indices(frame.shape[:2])
    ray, rise = from_paper((across - x) / side, (down - y) / side, 3)
    camera, height = from_paper(0, 0, -3)
    seen = section - section[100] - camera
    facing = np.gradient(np.angle(seen)) < 0
    bearings = -np.angle(ray), -np.angle(seen[facing])
    reach = np.interp(*bearings, abs(seen[facing])) / abs(ray)
    met = np.interp(*bearings, along[facing], left=-99, right=99) + 1j * (height + reach * rise)
    source = (met * slant * side + complex(x, y)).astype("c8")[..., None].view("f4")
    behind = cv2.resize(room(0), frame.shape[1::-1])
    return cv2.remap(frame, source, None, cv2.INTER_LINEAR, behind, cv2.BORDER_TRANSPARENT)
