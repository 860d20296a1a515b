"""Refit the last layer of the five-point network, which estimates what the mesh would give.

    python -m scripts.fit_five_points PHOTOS

It is a ridge regression from the publisher's box and points. The shipped one is fitted on LFW.
"""

import math
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np

from facegate import FaceError, read_image
from facegate.matching.bundle_parts import BundleParts
from facegate.matching.extractor import load_finder
from facegate.runtime import Network
from facegate.vision import mesh
from facegate.vision.face import FEATURES, Box, roll
from facegate_trainer.dataset.photos import find_photos
from facegate_trainer.networks import espressif
from facegate_trainer.networks.sources import FIVE_POINTS
from facegate_trainer.networks.vision import TO_MESH, pack_finder
from scripts.fixtures import MODELS

PHOTOS = 2000
CROPS = 4
JITTER = 0.04  # Of the box's side, and in radians: about as far out as the detector is.
RIDGE = 1e-5


def examples(network, image, face, random):
    """(the publisher's outputs and 1, the mesh's) for some rough crops of one face."""
    for across, down, size, turn in random.normal(0, JITTER, (CROPS, 4)):
        x, y, side = face.box
        box = Box(x + across * side, y + down * side, side * (1 + size))
        matrix, patch = mesh.crop(image, box, roll(face.eyes) + turn)
        _, corners, points = network(mesh.middle(patch))
        placed = np.vstack([(x, y), face.points[FEATURES]]) @ matrix[:, :2].T + matrix[:, 2]
        side *= math.hypot(*matrix[0, :2])
        yield [*corners[0], *points[0], 1], [face.yaw, face.pitch, side, *placed.ravel()]


def main(folder):
    network = Network(espressif.rebuild_five_points(FIVE_POINTS.read(MODELS)))
    finder, random = load_finder(BundleParts(pack_finder(MODELS))), np.random.default_rng(0)
    photos, rows = find_photos(folder), []
    for photo in photos[:: max(len(photos) // PHOTOS, 1)]:
        with suppress(FaceError):
            image = read_image(photo.path)
            rows += examples(network, image, finder.find(image)[0], random)
    given, wanted = map(np.array, zip(*rows, strict=True))
    penalty = RIDGE * len(given) * np.diag([1] * (given.shape[1] - 1) + [0])
    weights = np.linalg.solve(given.T @ given + penalty, given.T @ wanted)
    np.savetxt(TO_MESH, weights.T, "%.3f", ",", header="Written by scripts/fit_five_points.py")
    print("Root-mean-square errors:", (given @ weights - wanted).std(axis=0).round(2))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
