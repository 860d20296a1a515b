"""Cameras. Whichever it is, a frame is an upright array of B, G, R bytes.

A driver can hang for good, even in `close`, so open one only in a process that can be killed.
"""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, cast

import cv2

from facegate.arrays import Image
from facegate.hardware.errors import CameraError
from facegate.hardware.recording import RecordedCamera
from facegate.hardware.settings import CameraSettings

_ROTATIONS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
_FIRST_FRAME_TIMEOUT = 10.0  # Seconds: a sensor that has just been powered is slow to deliver.


class Camera(Protocol):
    def read(self, timeout: float = 2.0) -> Image | None:
        """The next frame, or None when a recording has ended. After a CameraError, reopen it."""

    def close(self) -> None: ...


class PiCamera:
    """A camera on the ribbon cable, through picamera2."""

    def __init__(self, settings: CameraSettings) -> None:
        modules = _ribbon_cameras()
        if settings.index >= len(modules):
            raise CameraError(
                f"there is no Pi camera {settings.index} ({len(modules)} found)",
                "with the power off, reseat the ribbon cable, then see `rpicam-hello "
                "--list-cameras`",
            )
        from picamera2 import Picamera2

        self._camera: Any = None
        self._first_timeout = _FIRST_FRAME_TIMEOUT
        try:
            tuning = Picamera2.load_tuning_file(settings.tuning) if settings.tuning else None
            self._camera = Picamera2(modules[settings.index], tuning=tuning)
            self._camera.configure(
                self._camera.create_video_configuration(
                    # libcamera names formats by the word, so "RGB888" is B, G, R in memory.
                    main={"size": (settings.width, settings.height), "format": "RGB888"},
                    controls={"FrameRate": settings.fps},
                    buffer_count=4,
                    queue=False,  # A frame from before the request may show someone else.
                )
            )
            self._camera.start()
        except RuntimeError as error:
            self.close()
            raise CameraError(
                f"the Pi camera did not start ({error})",
                "stop any other program that uses it, and check [camera] in door.toml",
            ) from error

    def read(self, timeout: float = 2.0) -> Image:
        wait, self._first_timeout = float(max(timeout, self._first_timeout)), 0.0
        try:
            with self._camera.captured_request(wait=wait) as request:
                return cast(Image, request.make_array("main"))
        except TimeoutError:
            raise CameraError("the Pi camera sends no frames", "reseat its ribbon cable") from None

    def close(self) -> None:
        if self._camera is not None:
            self._camera.close()


class UsbCamera:
    """A webcam, through OpenCV, which decodes to B, G, R. Its driver sets the time-out."""

    def __init__(self, device: int | str, settings: CameraSettings) -> None:
        self._name = f"camera {device}"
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
        # Few buffers keep frames fresh; with only one, the driver drops every other frame.
        self._capture.set(cv2.CAP_PROP_BUFFERSIZE, 2)

    def read(self, timeout: float = 2.0) -> Image:
        delivered, frame = self._capture.read()
        if not delivered:
            raise CameraError(f"{self._name} sends no frames", "check its cable")
        if frame.ndim == 2:  # OpenCV 4.11 gives one long row when the device itself sends B, G, R.
            frame = frame.reshape(int(self._capture.get(cv2.CAP_PROP_FRAME_HEIGHT)), -1, 3)
        return cast(Image, frame)

    def close(self) -> None:
        self._capture.release()


class _Rotated:
    def __init__(self, camera: Camera, degrees: int) -> None:
        self._camera = camera
        self._code = _ROTATIONS[degrees]

    def read(self, timeout: float = 2.0) -> Image | None:
        frame = self._camera.read(timeout)
        return None if frame is None else cast(Image, cv2.rotate(frame, self._code))

    def close(self) -> None:
        self._camera.close()


def open_camera(settings: CameraSettings) -> Camera:
    """The camera that `settings` names. "auto" prefers one on the ribbon cable."""
    source = settings.source
    if source == "auto":
        source = "usb"
        with suppress(CameraError):
            source = "picamera" if _ribbon_cameras() else source
    camera: Camera
    if source == "picamera":
        camera = PiCamera(settings)
    elif source == "usb":
        camera = UsbCamera(_webcam(settings.index), settings)
    elif source.startswith(("/dev/video", "/dev/v4l/")):
        camera = UsbCamera(source, settings)
    else:
        camera = RecordedCamera(Path(source), settings.fps, loop=settings.loop)
    return _Rotated(camera, settings.rotation) if settings.rotation else camera


def _ribbon_cameras() -> list[int]:
    """picamera2's numbers for them. It lists webcams too, but gives their MJPEG as R, G, B."""
    try:
        from picamera2 import Picamera2
    except (ImportError, ValueError) as error:  # ValueError: built against another numpy.
        raise CameraError(
            f"picamera2 does not load ({error})", "`sudo facegate install` sets it up"
        ) from error
    return [
        camera["Num"] for camera in Picamera2.global_camera_info() if "/usb" not in camera["Id"]
    ]


def _webcam(index: int, links: Path = Path("/dev/v4l/by-id")) -> int | str:
    """On Linux a replugged webcam gets a new number, and a Pi's codecs have numbers too."""
    if sys.platform != "linux":
        return index
    webcams = sorted(links.glob("*-video-index0"))
    if index >= len(webcams):
        raise CameraError(
            f"there is no camera {index} ({len(webcams)} found)",
            "plug one in, or set `source` under [camera] in door.toml",
        )
    return str(webcams[index])
