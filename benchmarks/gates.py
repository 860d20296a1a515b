"""What the finder and the quality gates refuse, on real photos and on staged ones.

python -m benchmarks.gates [BUNDLE]
"""

import sys
from collections import Counter
from functools import partial

import cv2
import numpy as np

from benchmarks.databases import DATA, default_bundle
from benchmarks.degrading import CONDITIONS
from facegate import FaceError, Verifier, read_image
from facegate.matching.extractor import load_finder

SETS = {"LFW": "lfw/*/*.jpg", "MUCT": "muct/*/*.jpg", "NUAA": "nuaa/live/*/*/*.jpg"}
EVERY = 5  # Of MUCT's photos, for the staged conditions.


def refusals(label, find, images):
    probes, enrolments, total = Counter(), Counter(), 0
    for image in images:
        total += 1
        try:
            refusal = find(image)[1].measure().enrolment_refusal()
        except FaceError as error:
            probes[refusal := error.reason] += 1
        if refusal:
            enrolments[str(refusal)] += 1
    print(
        f"{label:38}{total:5} photos   refused as probes {probes.total() / total:6.2%}   "
        f"for enrolment {enrolments.total() / total:6.2%}  {dict(enrolments.most_common(4))}",
        flush=True,
    )


def shrunk_into(size, side, image, face):
    """The image on a grey picture of `size`, with its face `side` pixels wide."""
    scale = side / face.box.side
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    place = np.array([[1.0, 0, size[0] // 5], [0, 1, size[1] // 4]])
    return cv2.warpAffine(small, place, size, borderValue=(200, 200, 200))


def hidden(finder, found):
    """What the door is to refuse even when five points place the face."""
    track = partial(finder.track, quick=True)
    refusals("  an upside-down camera", track, (cv2.flip(image, -1) for image, _ in found))
    for name in (name for name in CONDITIONS if "mask" in name):
        refusals(f"  {name}", track, (CONDITIONS[name](*each, None) for each in found))


def main():
    cv2.setNumThreads(1)
    finder = load_finder(Verifier.load(sys.argv[1] if sys.argv[1:] else default_bundle()).parts)
    for name, pattern in SETS.items():
        find = finder.track if name == "NUAA" else finder.find
        refusals(name, find, map(read_image, sorted(DATA.glob(pattern))))
    images = [read_image(path) for path in sorted(DATA.glob(SETS["MUCT"]))[::EVERY]]
    found = [(image, finder.find(image)[0]) for image in images]
    refusals("MUCT at half brightness", finder.find, (image // 2 for image in images))
    pairs = (np.hstack(pair) for pair in zip(images, images[9:], strict=False))
    refusals("  two side by side", finder.find, pairs)
    staged = (shrunk_into((1600, 1200), 100, *each) for each in found)
    refusals("  a twelfth of the photo's height", finder.find, staged)
    staged = (shrunk_into((1280, 720), 120, *each) for each in found)
    refusals("  120 pixels in a 720p frame", finder.track, staged)
    hidden(finder, found)
    for turns in (1, 2, 3):
        right = 0
        for image, face in found:
            turned = finder.find(np.ascontiguousarray(np.rot90(image, turns)))[0]
            line, expected = (complex(*(each.eyes[1] - each.eyes[0])) for each in (turned, face))
            right += abs(np.angle(line * 1j**turns / expected, deg=True)) < 10
        print(f"  turned by {90 * turns} degrees: the right way up in {right} of {len(found)}")


if __name__ == "__main__":
    main()
