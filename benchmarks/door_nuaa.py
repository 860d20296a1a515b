"""Whole attempts through the simulator on NUAA: live people and their prints, with the right card.

Each person is enrolled from three frames spread over one sitting. An attempt is six consecutive
frames, none of them enrolled. It needs FACEGATE_DATA, and the spoof check's weights.
"""

import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from facegate import FaceError, Verifier, read_image
from facegate.daemon.config import DoorConfig
from facegate.people.enrolment import Enroller
from facegate.simulation.runner import Simulation
from facegate.simulation.scenario import Scenario, ScenarioStep
from scripts import fixtures
from tests.support.state import new_roster

DATA = Path(os.environ.get("FACEGATE_DATA", Path(__file__).parents[2] / "shared" / "data")) / "nuaa"
FRAMES = 6


def outcome(roster, frames, folder):
    recording = Path(tempfile.mkdtemp(dir=folder))
    for frame in frames:
        (recording / frame.name).symlink_to(frame)
    scenario = Scenario((ScenarioStep(0, str(recording), card="1"),))
    events = (event for _, event in Simulation(roster, DoorConfig(), scenario).run())
    return next(e.reason or e.event for e in events if e.event in ("granted", "denied"))


def try_sitting(sitting, verifier, folder, tally):
    frames = sorted(sitting.iterdir())
    enrolled = [frames[0], frames[len(frames) // 2], frames[-1]]
    with new_roster(folder / sitting.name, verifier.bundle) as roster:
        try:
            samples = [verifier.sample(read_image(frame)) for frame in enrolled]
            Enroller(roster, verifier).enrol("x", samples, actor="bench", details={"cards": ["1"]})
        except FaceError as error:
            tally["Enrolments refused"][error.reason] += 1
            return
        for run in sorted(DATA.glob(f"*/{sitting.parent.name}/*")):
            kind = "Live, another sitting" if run.parts[-3] == "live" else "Prints"
            kind = "Live, the same sitting" if run == sitting else kind
            rest = [frame for frame in sorted(run.iterdir()) if frame not in enrolled]
            for start in range(0, len(rest) - FRAMES + 1, 2 if run == sitting else FRAMES):
                tally[kind][outcome(roster, rest[start : start + FRAMES], folder)] += 1


def main():
    tally = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        build = [Path(sys.executable).with_name("facegate-trainer"), "build"]
        options = [
            "--out",
            folder / "site.fgm",
            "--key",
            folder / "key",
            "--models",
            fixtures.MODELS,
        ]
        subprocess.run([*build, *options], check=True, capture_output=True)
        verifier = Verifier.load(folder / "site.fgm")
        for sitting in sorted(DATA.glob("live/*/*")):
            try_sitting(sitting, verifier, folder, tally)
    for kind, outcomes in sorted(tally.items()):
        others = ", ".join(f"{n} {why}" for why, n in outcomes.most_common() if why != "granted")
        print(f"{kind:<24}{outcomes['granted']:>4} of {outcomes.total():<4} opened   {others}")


if __name__ == "__main__":
    main()
