"""A Raspberry Pi camera module, on the ribbon cable, through picamera2."""

import json
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import NamedTemporaryFile
from typing import Any, cast

from facegate.arrays import Image
from facegate.hardware.errors import CameraError
from facegate.hardware.settings import CameraSettings

_FIRST_FRAME_TIMEOUT = 10.0  # Seconds: a sensor that has just been powered is slow to deliver.
_MIN_SENSOR_FPS = 30  # An exposure can last a whole frame, and a longer one smears a face.
_SHORT_EXPOSURE = 1  # libcamera's AeExposureMode that raises the gain before the time.
_WHOLE_VIEW = 0.95  # Of the sensor's area. Binned modes trim a few rows and columns.
_TUNING_VARIABLE = "LIBCAMERA_RPI_TUNING_FILE"


class NoPiCamera(CameraError):
    """No module is connected, or picamera2 is not installed."""


class PiCamera:
    """Streams the sensor's whole view, with short exposures."""

    def __init__(self, settings: CameraSettings) -> None:
        try:
            from picamera2 import Picamera2
        except (ImportError, ValueError) as error:  # ValueError: built against another numpy.
            raise NoPiCamera(
                f"picamera2 does not load ({error})", "`sudo facegate install` sets it up"
            ) from error
        # The sensor runs at a multiple of the rate asked for, and `read` skips the other frames.
        sensor_fps = settings.fps * math.ceil(_MIN_SENSOR_FPS / settings.fps)
        self._pause = 1 / settings.fps - 0.5 / sensor_fps
        self._next_read = self.captured_at = 0.0
        self._first_timeout = _FIRST_FRAME_TIMEOUT
        self._camera: Any = None
        try:
            with _tuning_file(Picamera2, settings.tuning) as tuning:
                position = _position(Picamera2.global_camera_info(), settings.index)
                self._camera = Picamera2(position, tuning=tuning)
            self._camera.configure(
                self._camera.create_video_configuration(
                    # libcamera names formats by the word, so "RGB888" is B, G, R in memory.
                    main={"size": (settings.width, settings.height), "format": "RGB888"},
                    sensor=_whole_view(self._camera.sensor_modes, settings),
                    controls={"FrameRate": sensor_fps, "AeExposureMode": _SHORT_EXPOSURE},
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
        time.sleep(max(self._next_read - time.monotonic(), 0))
        try:
            with self._camera.captured_request(wait=wait) as request:
                self._next_read = time.monotonic() + self._pause
                taken = request.get_metadata()  # The timestamp marks the exposure's end.
                self.captured_at = taken["SensorTimestamp"] / 1e9 - taken["ExposureTime"] / 1e6
                return cast(Image, request.make_array("main"))
        except TimeoutError:
            raise CameraError("the Pi camera sends no frames", "reseat its ribbon cable") from None

    def compensate(self, stops: float) -> bool:
        self._camera.set_controls({"ExposureValue": stops})
        return True

    def close(self) -> None:
        if self._camera is not None:
            self._camera.close()


@contextmanager
def _tuning_file(picamera2: Any, name: str | None) -> Iterator[str | None]:
    """Point libcamera at the named tuning, which it reads once, when cameras are first listed."""
    if name is None:
        yield None
        return
    with NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(picamera2.load_tuning_file(name), file)
        file.flush()
        os.environ[_TUNING_VARIABLE] = file.name
        try:
            yield file.name
        finally:
            os.environ.pop(_TUNING_VARIABLE, None)


def _position(cameras: list[dict[str, Any]], index: int) -> int:
    """Where module `index` is in picamera2's list: `Picamera2` takes that, and not its "Num".

    The list has webcams too, which are left to OpenCV, since their MJPEG would come as R, G, B.
    """
    modules = [position for position, camera in enumerate(cameras) if "/usb" not in camera["Id"]]
    if index >= len(modules):
        raise (CameraError if modules else NoPiCamera)(
            f"there is no Pi camera {index} ({len(modules)} found)",
            "with the power off, reseat the ribbon cable, then see `rpicam-hello --list-cameras`",
        )
    return modules[index]


def _whole_view(modes: list[dict[str, Any]], settings: CameraSettings) -> dict[str, Any]:
    """The smallest sensor mode that covers the sensor and has enough pixels for the frame.

    Left to itself, picamera2 takes the mode nearest the frame's size, which is a narrow crop.
    """

    def view(mode: dict[str, Any]) -> int:
        return int(math.prod(mode["crop_limits"][2:]))

    def cost(mode: dict[str, Any]) -> tuple[int, int, int]:
        width, height = mode["size"]
        lacking = max(settings.width - width, settings.height - height, 0)
        return lacking, width * height, -mode["bit_depth"]

    widest = max(map(view, modes))
    best = min((mode for mode in modes if view(mode) >= _WHOLE_VIEW * widest), key=cost)
    return {"output_size": best["size"], "bit_depth": best["bit_depth"]}
