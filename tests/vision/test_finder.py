import cv2
import numpy as np
import pytest

from facegate import FaceError, Verifier, read_image
from facegate.errors import Refusal
from facegate.matching.extractor import load_finder
from facegate.matching.sample import Sample
from tests.support.faces import scene


def on_canvas(photo, size, height, centre):
    """A plain picture of `size` (width, height), with the photo in it at that height."""
    face = cv2.imread(str(photo))
    face = cv2.resize(face, (height * 92 // 112, height), interpolation=cv2.INTER_CUBIC)
    canvas = np.full((size[1], size[0], 3), 235, np.uint8)
    left, top = centre[0] - face.shape[1] // 2, centre[1] - height // 2
    canvas[top : top + height, left : left + face.shape[1]] = face
    return canvas


@pytest.fixture(scope="module")
def member(verifier, faces):
    return verifier.enrol([verifier.sample(read_image(path)) for path in faces[1][:3]])


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.full((480, 640, 3), 180, np.uint8), "no face found"),
        (np.zeros((480, 640, 3), np.uint8), "too dark"),
        (np.full((1, 3000, 3), 180, np.uint8), "no face found"),
        (np.zeros((480, 640, 3), np.float32), "float32: scale it to 0 to 255"),
        (np.zeros((3, 480, 640), np.uint8), "put the three colours last"),
        (np.zeros((0, 0, 3), np.uint8), "each side must be"),
        ("alice.jpg", "`read_image` turns a file into an array"),
        (None, "this is a NoneType"),
    ],
    ids=range(8),
)
def test_what_is_not_a_face_gives_its_cause_and_no_score(verifier, image, message):
    with pytest.raises(FaceError, match=message):
        verifier.sample(image)


def test_grey_alpha_and_strided_arrays_are_the_same_frame(verifier, faces):
    frame = read_image(faces[1][0])
    for same in (frame[..., 0], cv2.cvtColor(frame, cv2.COLOR_BGR2BGRA), frame[..., ::-1]):
        assert np.array_equal(verifier.sample(same).vector, verifier.sample(frame).vector)


@pytest.mark.parametrize("centre", [(15, 240), (625, 240), (320, 5), (320, 465)])
def test_a_face_partly_outside_the_frame_gets_guidance(verifier, faces, centre):
    with pytest.raises(FaceError) as caught:
        verifier.sample(scene(faces[1][0], centre=centre))
    assert caught.value.reason in (Refusal.OFF_CENTRE, Refusal.NO_FACE)


@pytest.mark.parametrize(("near", "far"), [((200, 260), (470, 200)), ((480, 260), (250, 200))])
def test_only_the_nearest_face_is_judged(verifier, faces, near, far):
    member = verifier.enrol([verifier.sample(read_image(path)) for path in faces[1][:3]])
    behind = scene(faces[1][3], height=210, centre=far)
    both = scene(faces[2][0], height=290, centre=near, background=behind)
    assert verifier.match([verifier.sample(behind)], member, liveness=False).accepted
    assert not verifier.match([verifier.sample(both)], member, liveness=False).accepted


def test_yaw_is_positive_towards_the_frames_right(verifier, faces):
    finder = load_finder(verifier.parts)
    found = [finder.find(scene(path))[0] for person in faces[:6] for path in person[:6]]
    nose_offsets = [face.points[1, 0] - face.box.x for face in found]
    assert np.corrcoef(nose_offsets, [face.yaw for face in found])[0, 1] > 0.9


@pytest.mark.parametrize("size", [(640, 480), (1600, 1200)])
def test_a_photo_of_two_people_of_like_size_cannot_be_enrolled(verifier, faces, size):
    photo = on_canvas(faces[1][3], size, 200, (size[0] // 2, 240))
    photo = np.minimum(photo, on_canvas(faces[2][0], size, 180, (size[0] // 2 + 200, 240)))
    with pytest.raises(FaceError, match=r"pair\.jpg: there is more than one face"):
        verifier.enrol([verifier.sample(photo)], ["pair.jpg"])


def test_a_small_bystander_does_not_stop_an_enrolment(verifier, faces, member):
    behind = scene(faces[2][0], height=150, centre=(540, 150))
    sample = verifier.sample(scene(faces[1][3], background=behind))
    assert verifier.enrol([sample])
    assert verifier.match([sample], member, liveness=False)


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_a_turned_photo_enrols_its_owner(verifier, faces, quarter_turns):
    for person in faces[:8]:
        photo = scene(person[0])
        template = verifier.enrol([verifier.sample(np.rot90(photo, quarter_turns))])
        assert verifier.match([verifier.sample(photo)], template, liveness=False)


def test_a_turned_photo_is_never_live(live_bundle_path, shared_data):
    verifier = Verifier.load(live_bundle_path)
    frame = read_image(min(shared_data.glob("nuaa/live/0004/*_01/*.jpg")))
    assert [verifier.sample(np.rot90(frame, turns)).live for turns in range(4)] == [1, 0, 0, 0]


def test_an_upside_down_camera_gives_no_samples(verifier, faces):
    seen = [verifier.tracker().observe(scene(person[0])[::-1, ::-1]) for person in faces[:12]]
    assert not any(isinstance(each, Sample) for each in seen)
    assert Refusal.UPSIDE_DOWN in {each.reason for each in seen}


@pytest.mark.parametrize(
    ("size", "height", "centre"),
    [((2480, 3508), 450, (400, 500)), ((4000, 3000), 300, (2600, 1000))],
    ids=["a passport photo on an A4 scan", "a twelfth of the height"],
)
@pytest.mark.parametrize("quarter_turns", [0, 2])
def test_a_small_face_in_a_large_photo_is_found(
    verifier, faces, member, size, height, centre, quarter_turns
):
    photo = np.rot90(on_canvas(faces[1][3], size, height, centre), quarter_turns)
    sample = verifier.sample(read_image(cv2.imencode(".jpg", photo)[1].tobytes()))
    assert verifier.match([sample], member, liveness=False)


@pytest.mark.parametrize("size", [(1280, 720), (1920, 1080)])
def test_a_small_face_in_a_wide_camera_frame_is_found(verifier, faces, member, size):
    (sample,) = verifier.track([on_canvas(faces[1][3], size, 140, (700, 300))])
    assert verifier.match([sample], member, liveness=False)
