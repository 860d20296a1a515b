"""Cameras. Whichever it is, a frame is an upright array of B, G, R bytes.

A driver can hang for good, even in `close`, so open one only in a process that can be killed.
"""

import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Protocol, cast

import cv2

from facegate.arrays import Image
from facegate.hardware.errors import CameraError
from facegate.hardware.pi_camera import NoPiCamera, PiCamera
from facegate.hardware.recording import RecordedCamera
from facegate.hardware.settings import CameraSettings

_ROTATIONS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
_BUFFERS = 2  # Few keep frames fresh. With only one, a webcam's driver drops every other frame.


class Camera(Protocol):
    """A source of frames."""

    captured_at: float
    """When the frame that `read` last returned was taken, on `time.monotonic`'s clock."""

    def read(self, timeout: float = 2.0) -> Image | None:
        """The next frame, or None when a recording has ended. After a CameraError, reopen it."""

    def compensate(self, stops: float) -> bool:
        """Expose this much more than the camera's own metering would. False if it cannot."""

    def close(self) -> None: ...


class UsbCamera:
    """A webcam, through OpenCV, which decodes to B, G, R. Its driver sets the time-out."""

    def __init__(self, device: int | str, settings: CameraSettings) -> None:
        self._name = f"camera {device}"
        self._queued_seconds = _BUFFERS / settings.fps
        self.captured_at = 0.0
        backend = cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY
        self._capture = cv2.VideoCapture(device, backend)
        if not self._capture.isOpened():
            raise CameraError(
                f"cannot open {self._name}",
                "plug it in, stop any other program that uses it, and check that you may use it "
                "(on Linux, the group video)",
            )
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, settings.width)
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.height)
        self._capture.set(cv2.CAP_PROP_FPS, settings.fps)
        self._capture.set(cv2.CAP_PROP_BUFFERSIZE, _BUFFERS)

    def read(self, timeout: float = 2.0) -> Image:
        delivered, frame = self._capture.read()
        if not delivered:
            raise CameraError(f"{self._name} sends no frames", "check its cable")
        # V4L2 stamps each buffer on the monotonic clock. Elsewhere, allow for a full queue.
        now, stamp = time.monotonic(), self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        stamped = sys.platform == "linux" and 0 < stamp <= now
        self.captured_at = stamp if stamped else now - self._queued_seconds
        if frame.ndim == 2:  # OpenCV 4.11 gives one long row when the device itself sends B, G, R.
            frame = frame.reshape(int(self._capture.get(cv2.CAP_PROP_FRAME_HEIGHT)), -1, 3)
        return cast(Image, frame)

    def compensate(self, stops: float) -> bool:
        return False  # USB video has no control for it.

    def close(self) -> None:
        self._capture.release()


class _Rotated:
    """A camera that is mounted on its side or upside down."""

    def __init__(self, camera: Camera, degrees: int) -> None:
        self._camera = camera
        self._code = _ROTATIONS[degrees]
        self.captured_at = 0.0

    def read(self, timeout: float = 2.0) -> Image | None:
        frame = self._camera.read(timeout)
        self.captured_at = self._camera.captured_at
        return None if frame is None else cast(Image, cv2.rotate(frame, self._code))

    def compensate(self, stops: float) -> bool:
        return self._camera.compensate(stops)

    def close(self) -> None:
        self._camera.close()


def open_camera(settings: CameraSettings) -> Camera:
    """The camera that `settings` names. "auto" prefers one on the ribbon cable."""
    camera = _open_source(settings)
    return _Rotated(camera, settings.rotation) if settings.rotation else camera


def _open_source(settings: CameraSettings) -> Camera:
    source = settings.source
    if source == "auto":
        with suppress(NoPiCamera):
            return PiCamera(settings)
    if source == "picamera":
        return PiCamera(settings)
    if source in ("auto", "usb"):
        return UsbCamera(_webcam(settings.index), settings)
    if source.startswith(("/dev/video", "/dev/v4l/")):
        return UsbCamera(source, settings)
    return RecordedCamera(Path(source), settings.fps, loop=settings.loop)


def _webcam(index: int, links: Path = Path("/dev/v4l/by-id")) -> int | str:
    """A webcam's device. On Linux that is a name: numbers change, and codecs have them too."""
    if sys.platform != "linux":
        return index
    webcams = sorted(links.glob("*-video-index0"))
    if index >= len(webcams):
        raise CameraError(
            f"there is no camera {index} ({len(webcams)} found)",
            "plug one in, or set `source` under [camera] in door.toml",
        )
    return str(webcams[index])
