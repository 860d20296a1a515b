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


def on_paper(frame, box, degrees, bend=0.0):
    """The frame as a print, turned about the face's upright, and curled `bend` radians a face."""
    x, y, side = box
    along = np.linspace(-1.1, 1.1, 200) * side
    curled = side * np.expm1(1j * along / side * bend) / (1j * bend) if bend else along + 0j
    place = curled * np.exp(1j * np.radians(degrees))  # Across, and away from the camera.
    scale = 3 * side / (3 * side + place.imag)
    seen = place.real * scale
    facing = np.gradient(seen) > 0
    down, across = np.indices(frame.shape[:2])
    source_x = x + np.interp(across - x, seen[facing], along[facing])
    source_y = y + (down - y) / np.interp(across - x, seen[facing], scale[facing])
    return cv2.remap(frame, source_x.astype("f4"), source_y.astype("f4"), cv2.INTER_LINEAR)
