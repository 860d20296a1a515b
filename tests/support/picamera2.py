"""A double of picamera2."""

import json
import os
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np

# As `rpicam-hello --list-cameras` gives them: each mode's size, bits, and crop of the sensor.
SENSOR_MODES = {
    "imx219": [
        (size, bits, crop)
        for bits in (8, 10)
        for size, crop in (
            ((640, 480), (1000, 752, 1280, 960)),
            ((1640, 1232), (0, 0, 3280, 2464)),
            ((1920, 1080), (680, 692, 1920, 1080)),
            ((3280, 2464), (0, 0, 3280, 2464)),
        )
    ],
    "imx708": [
        ((1536, 864), 10, (768, 432, 3072, 1728)),
        ((2304, 1296), 10, (0, 0, 4608, 2592)),
        ((4608, 2592), 10, (0, 0, 4608, 2592)),
    ],
    "ov5647": [
        ((640, 480), 10, (16, 0, 2560, 1920)),
        ((1296, 972), 10, (0, 0, 2592, 1944)),
        ((1920, 1080), 10, (348, 434, 1928, 1080)),
        ((2592, 1944), 10, (0, 0, 2592, 1944)),
    ],
}


def picamera2_module(rgb, ids=("/base/soc/i2c0mux/i2c@1/imx708@1a",), sensor="imx708"):  # noqa: C901
    """picamera2 0.3.38's signatures, over a sensor that sees the R, G, B array `rgb`."""

    class Picamera2:
        opened = []  # noqa: RUF012
        tuning = None  # libcamera reads it once, at the first listing.

        @staticmethod
        def global_camera_info():
            if Picamera2.tuning is None:
                file = os.environ.get("LIBCAMERA_RPI_TUNING_FILE")
                Picamera2.tuning = json.loads(Path(file).read_text()) if file else "default"
            found = [{"Model": sensor, "Id": id, "Num": number} for number, id in enumerate(ids)]
            return sorted(found, key=lambda c: ("/usb" not in c["Id"], c["Id"]), reverse=True)

        @staticmethod
        def load_tuning_file(tuning_file, dir=None):
            if not tuning_file.endswith(".json"):
                raise RuntimeError("Tuning file not found")
            return {"name": tuning_file}

        def __init__(self, camera_num=0, verbose_console=None, tuning=None, allocator=None):
            self.id = self.global_camera_info()[camera_num]["Id"]
            self.sensor_modes = [
                {"size": size, "bit_depth": bits, "crop_limits": crop}
                for size, bits, crop in SENSOR_MODES[sensor]
            ]
            self.started = self.hung = self.closed = False
            self.opened.append(self)

        def create_video_configuration(
            self,
            main=None,
            lores=None,
            raw=None,
            transform=None,
            colour_space=None,
            buffer_count=6,
            controls=None,
            display="main",
            encode="main",
            queue=True,
            sensor=None,
            use_case="video",
        ):
            main = {"format": "XBGR8888", **(main or {})}
            return {"main": main, "queue": queue, "sensor": sensor, "controls": controls or {}}

        def set_controls(self, controls):
            self.config["controls"] |= controls

        def configure(self, camera_config=None):
            self.config = camera_config

        def start(self, config=None, show_preview=False):
            self.started = True

        @contextmanager
        def captured_request(self, wait=None, flush=None):
            assert isinstance(wait, float), "the real one would wait for ever"
            if self.hung or not self.started:
                raise TimeoutError
            taken = {"SensorTimestamp": time.monotonic_ns(), "ExposureTime": 20_000}
            yield SimpleNamespace(make_array=self._array, get_metadata=lambda: taken)

        def close(self):
            self.closed = True

        def _array(self, name):
            order = {"RGB888": [2, 1, 0], "BGR888": [0, 1, 2], "XBGR8888": [0, 1, 2, 2]}
            return np.ascontiguousarray(rgb[..., order[self.config[name]["format"]]])

    return SimpleNamespace(Picamera2=Picamera2)
