"""The recognition's processor time from a card to its decision. `benchmarks.door` runs this file
under today's code and under the last release's, so it uses only what both have."""

import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from facegate import Verifier
from facegate.daemon.recognition.recogniser import Recogniser
from tests.support.state import new_roster
from tests.support.visits import attempts, enrol

VISITS = 8
VISIT_FRAMES = 30


def measure(bundle, folder):
    """The median in seconds, for the member whose recordings are in a folder."""
    verifier, process, spent = Verifier.load(bundle), Recogniser.process_frame, {}

    def timed(recogniser, frame, *arguments, **options):
        attempt, start = recogniser._attempt, time.process_time()
        seen = process(recogniser, frame, *arguments, **options)
        spent[attempt] = spent.get(attempt, 0) + time.process_time() - start
        return seen

    def frames(name):
        return [cv2.imread(str(path)) for path in sorted((folder / name).iterdir())]

    Recogniser.process_frame, member = timed, frames("member")
    starts = range(0, VISITS * VISIT_FRAMES, VISIT_FRAMES)
    visits = [("1", member[start : start + VISIT_FRAMES]) for start in starts]
    with (
        tempfile.TemporaryDirectory() as scratch,
        new_roster(Path(scratch, "state"), verifier.bundle) as roster,
    ):
        enrol(roster, verifier, "1", frames("enrolled"))
        outcomes = attempts(roster, visits, frames("empty")[0], gap=10, card_at=1)
    assert [each.result for each in outcomes] == ["granted"] * VISITS, outcomes
    return np.median([seconds for attempt, seconds in spent.items() if attempt])


if __name__ == "__main__":
    cv2.setNumThreads(1)
    print(measure(sys.argv[1], Path(sys.argv[2])))
