"""Enrol some people and judge every probe against each, on whichever runtime is installed.

Arguments: a bundle, a JSON list of each person's photos, and how many of those are to enrol.
"""

import json
import platform
import sys

import numpy as np

from facegate import FaceError, Verifier, read_image, runtime

verifier, enrolled = Verifier.load(sys.argv[1]), int(sys.argv[3])
templates, probes, refused = {}, {}, {}
for person, photos in enumerate(json.loads(sys.argv[2])):
    samples = {}
    for photo in photos:
        try:
            samples[photo] = verifier.sample(read_image(photo))
        except FaceError as error:
            refused[photo] = error.reason
    try:
        templates[person] = verifier.enrol([samples[p] for p in photos[:enrolled] if p in samples])
    except FaceError as error:
        refused[f"person {person}"] = error.reason
    probes |= {photo: samples[photo] for photo in photos[enrolled:] if photo in samples}

matches = {
    f"{photo} as {person}": verifier.match([sample], template, liveness=False)
    for photo, sample in probes.items()
    for person, template in templates.items()
}
result = {
    "platform": [platform.machine(), "{}.{}".format(*sys.version_info), np.__version__],
    "interpreter": runtime.Interpreter.__module__.partition(".")[0],
    "threshold": verifier.threshold,
    "refused": refused,
    "live": {photo: sample.live for photo, sample in probes.items()},
    "accepted": {claim: match.accepted for claim, match in matches.items()},
    "scores": {claim: match.score for claim, match in matches.items()},
}
print(json.dumps(result))
