"""Recordings in place of a camera: a video file, a folder of frames or one image."""

import time
from collections.abc import Generator
from pathlib import Path
from typing import cast

import cv2

from facegate.arrays import Image
from facegate.hardware.errors import CameraError
from facegate.hardware.settings import CAMERA_SOURCES, refuse_network_camera
from facegate.vision.photos import list_photos, read_image

_VIDEOS = {".avi", ".h264", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpg", ".webm"}
_MAX_VIDEO_PIXELS = 4096 * 2304


def play(path: Path) -> Generator[Image, None, None]:
    """Each frame once, with no pacing. A missing or empty recording is refused at once."""
    if not path.exists():
        refuse_network_camera(str(path))
        raise CameraError(f"{path} does not exist", CAMERA_SOURCES)
    if path.is_file() and path.suffix.lower() in _VIDEOS:
        capture = _open_video(path)
        delivered, first = capture.read()
        if not delivered:
            raise CameraError(f"{path} is not a video that OpenCV can read", "convert it to MP4")
        return _video_frames(capture, cast(Image, first))
    photos = list_photos(path)
    if not photos:
        raise CameraError(f"{path} holds no images", "fill it with one image for each frame")
    return (read_image(photo) for photo in photos)


class RecordedCamera:
    """Plays a recording at a camera's pace. A slow reader loses time, never frames."""

    def __init__(self, path: Path, fps: float, *, loop: bool = False) -> None:
        self._path = path
        self._period = 1 / fps
        self._loop = loop
        self._frames = play(path)
        self._due = self.captured_at = time.monotonic()

    def read(self, timeout: float = 2.0) -> Image | None:
        frame = next(self._frames, None)
        if frame is None and self._loop:
            self._frames = play(self._path)
            frame = next(self._frames)
        now = time.monotonic()
        time.sleep(max(self._due - now, 0))
        self.captured_at = max(self._due, now)
        self._due = self.captured_at + self._period
        return frame

    def compensate(self, stops: float) -> bool:
        return False

    def close(self) -> None:
        self._frames.close()


def _open_video(path: Path) -> cv2.VideoCapture:
    # One thread, since each keeps frames of its own.
    capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_ANY, [cv2.CAP_PROP_N_THREADS, 1])
    width, height = capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
    if width * height > _MAX_VIDEO_PIXELS:
        capture.release()
        raise CameraError(
            f"{path} is {width:.0f} by {height:.0f} pixels, which is larger than 4K",
            "convert it to 1080p",
        )
    return capture


def _video_frames(capture: cv2.VideoCapture, first: Image) -> Generator[Image, None, None]:
    try:
        yield first
        while (frame := capture.read()[1]) is not None:
            yield cast(Image, frame)
    finally:
        capture.release()
