"""An invited enrolment under the door's spoof check, with real people and real prints."""

import pytest

from facegate import Verifier, read_image
from facegate.access import messages as ev
from facegate.daemon.config import DoorConfig
from facegate.daemon.recognition.recogniser import Recogniser
from tests.support.faces import scene
from tests.support.state import new_roster
from tests.support.visits import room_of


@pytest.fixture
def gather(tmp_path, live_bundle_path):
    def gather(frames):
        recogniser.doorway.remember(room_of(recogniser.verifier, frames[:3]))
        recogniser.handle(ev.GatherFace(1, 0, (len(frames) - 1) / 15), 0)
        for number, frame in enumerate(frames):
            recogniser.process_frame(frame, number / 15, captured_at=number / 15)
        [face] = [report for report in reports if isinstance(report, ev.GatheredFace)]
        return face

    with new_roster(tmp_path / "state", Verifier.load(live_bundle_path).bundle) as roster:
        reports = []
        recogniser = Recogniser(roster, DoorConfig(), reports.append)
        recogniser.refresh()
        yield gather


def filmed(paths):
    return [read_image(path) for path in sorted(paths)]


def test_a_live_person_is_gathered(gather, shared_data):
    face = gather(filmed(shared_data.glob("nuaa/live/0004/*_03/*")))
    assert (face.reason, len(face.samples) >= 3) == (None, True)


def test_a_print_is_not(gather, shared_data):
    face = gather(filmed(shared_data.glob("nuaa/print/0004/0004_01_01_03/*")))
    assert (face.reason, face.samples) == ("not_live", ())


def test_nor_is_a_still(gather, faces):
    face = gather([scene(faces[2][0])] * 30)
    assert (face.reason, face.samples) == ("frozen", ())
