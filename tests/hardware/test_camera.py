import sys
import time
from unittest.mock import Mock

import cv2
import numpy as np
import PIL.Image
import pytest

from facegate import read_image
from facegate.hardware import camera
from facegate.hardware.camera import open_camera
from facegate.hardware.errors import CameraError
from facegate.hardware.recording import play
from facegate.hardware.settings import CameraSettings
from tests.support.picamera2 import picamera2_module

RGB = np.full((48, 64, 3), (200, 120, 30), np.uint8)
RGB[:16, :16] = 0


@pytest.fixture
def photo(tmp_path):
    PIL.Image.fromarray(RGB).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


@pytest.fixture
def video(tmp_path):
    writer = cv2.VideoWriter(str(tmp_path / "a.AVI"), cv2.VideoWriter.fourcc(*"MJPG"), 15, (64, 48))
    for _ in range(3):
        writer.write(cv2.cvtColor(RGB, cv2.COLOR_RGB2BGR))
    writer.release()
    return tmp_path / "a.AVI"


@pytest.fixture
def picamera2(monkeypatch):
    module = picamera2_module(RGB, ["/base/scb/pcie/usb@0-1.1", "/base/soc/i2c0mux/imx708@1a"])
    monkeypatch.setitem(sys.modules, "picamera2", module)
    return module.Picamera2


@pytest.fixture
def webcam(monkeypatch, video):
    """OpenCV's own capture, reading a file in place of a device."""
    real = cv2.VideoCapture
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: real(str(video)))
    return open_camera(CameraSettings(source="/dev/video0"))


def test_every_camera_has_the_colour_order_of_a_photo(photo, video, picamera2, webcam):
    sources = ("auto", "picamera", str(photo), str(photo.parent), str(video))
    for opened in (webcam, *(open_camera(CameraSettings(source=source)) for source in sources)):
        assert np.abs(opened.read().astype(int) - read_image(photo)).mean() < 5
        opened.close()


def test_the_pi_camera_is_the_one_on_the_ribbon_and_gives_no_stale_frame(picamera2):
    open_camera(CameraSettings(tuning="imx708_noir.json")).close()
    (used,) = picamera2.opened
    assert "imx708" in used.id
    assert (used.tuning, used.config["queue"]) == ({"name": "imx708_noir.json"}, False)
    assert used.closed


@pytest.mark.parametrize(
    ("sensor", "width", "size"),
    [
        ("imx219", 640, (1640, 1232)),
        ("imx219", 1920, (3280, 2464)),
        ("imx708", 640, (2304, 1296)),
        ("ov5647", 640, (640, 480)),
        ("ov5647", 1280, (1296, 972)),
    ],
)
def test_a_pi_camera_shows_its_whole_view(monkeypatch, sensor, width, size):
    module = picamera2_module(RGB, sensor=sensor)
    monkeypatch.setitem(sys.modules, "picamera2", module)
    open_camera(CameraSettings(width=width, height=width * 3 // 4))
    assert module.Picamera2.opened[0].config["sensor"] == {"output_size": size, "bit_depth": 10}


def test_exposures_are_short_and_frames_come_at_the_rate_asked_for(picamera2):
    opened, began = open_camera(CameraSettings(fps=15, rotation=90)), time.monotonic()
    for _ in range(3):
        opened.read()
    assert time.monotonic() - began > 2 * 1.4 / 30  # Every other frame of the sensor is skipped.
    assert began < opened.captured_at <= time.monotonic() - 0.02
    assert opened.compensate(1.5)
    controls = picamera2.opened[0].config["controls"]
    assert controls == {"FrameRate": 30, "AeExposureMode": 1, "ExposureValue": 1.5}


def test_with_only_a_webcam_auto_leaves_it_to_opencv(monkeypatch, webcam):
    module = picamera2_module(RGB, ["/base/scb/pcie/usb@0-1.1"])
    monkeypatch.setitem(sys.modules, "picamera2", module)
    monkeypatch.setattr(camera, "_webcam", lambda _: "/dev/video0")
    assert isinstance(open_camera(CameraSettings()), camera.UsbCamera)


def test_a_pi_camera_that_fails_says_what_to_do(picamera2):
    with pytest.raises(CameraError, match=r"no Pi camera 1 \(1 found\)"):
        open_camera(CameraSettings(index=1))
    with pytest.raises(CameraError, match="Tuning file not found"):
        open_camera(CameraSettings(tuning="noir"))
    opened = open_camera(CameraSettings())
    picamera2.opened[0].hung = True
    with pytest.raises(CameraError, match="ribbon"):
        opened.read(1)


def test_a_frame_that_opencv_gives_as_one_row_is_folded(monkeypatch):
    capture = Mock(get=lambda _: 48.0, read=lambda: (True, RGB.reshape(1, -1)))
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: capture)
    assert (open_camera(CameraSettings(source="/dev/video0")).read() == RGB).all()


def test_a_webcam_that_stops_is_an_error_and_not_an_ending(webcam):
    for _ in range(3):
        webcam.read()
    with pytest.raises(CameraError, match="cable"):
        webcam.read()


@pytest.mark.skipif(sys.platform != "linux", reason="udev's names")
def test_webcams_are_found_by_name_and_their_metadata_nodes_skipped(tmp_path):
    for name in ("usb-Cam-video-index1", "usb-Cam-video-index0"):
        (tmp_path / name).touch()
    assert camera._webcam(0, tmp_path).endswith("index0")
    with pytest.raises(CameraError, match="1 found"):
        camera._webcam(1, tmp_path)


def test_a_sideways_camera_is_set_upright(photo):
    frame = open_camera(CameraSettings(source=str(photo), rotation=90)).read()
    assert frame.shape == (64, 48, 3)
    assert not frame[:16, -16:].any()


@pytest.mark.parametrize(("loop", "frames"), [(False, 3), (True, 7)])
def test_a_recording_ends_or_loops(video, loop, frames):
    opened = open_camera(CameraSettings(source=str(video), fps=120, loop=loop))
    assert sum(opened.read() is not None for _ in range(7)) == frames


def test_a_folder_plays_in_counting_order(tmp_path):
    for number in (10, 9, 100):
        cv2.imwrite(str(tmp_path / f"frame{number}.png"), np.full((8, 8), number, np.uint8))
    (tmp_path / "Thumbs.db").touch()
    assert [frame.max() for frame in play(tmp_path)] == [9, 10, 100]


@pytest.mark.parametrize(
    ("name", "cause"), [("webcam", "does not exist"), ("bad.mp4", "not a video"), ("", "no images")]
)
def test_a_bad_recording_is_refused_at_once(tmp_path, name, cause):
    (tmp_path / "bad.mp4").write_text("not a video")
    with pytest.raises(CameraError, match=cause):
        play(tmp_path / name)
