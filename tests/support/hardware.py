"""Doubles of the libraries under facegate.hardware, and a sink to wait on."""

import queue
import time
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np


class Heard(queue.SimpleQueue):
    """A sink."""

    def __call__(self, event):
        self.put(event)

    def next(self):
        return self.get(timeout=60)


class Lines:
    """A gpiod.LineRequest of inputs, which hands out gpiod's own events."""

    def __init__(self, levels):
        self.levels = levels
        self._edges = []
        self._count = 0

    def feed(self, edges):
        """Each is (line, active, seconds on the monotonic clock)."""
        from gpiod import EdgeEvent

        batch = []
        for line, active, at in edges:
            self._count += 1
            kind = EdgeEvent.Type.RISING_EDGE if active else EdgeEvent.Type.FALLING_EDGE
            batch.append(EdgeEvent(kind.value, int(at * 1e9), line, self._count, 0))
        self._edges.append(batch)

    def wait_edge_events(self, timeout=None):
        if not self._edges:
            time.sleep(timeout)
        return bool(self._edges)

    def read_edge_events(self, max_events=None):
        return self._edges.pop(0)

    def get_value(self, line):
        from gpiod.line import Value

        return Value(int(self.levels[line]))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass


def picamera2_module(rgb, ids=("/base/soc/i2c0mux/i2c@1/imx708@1a",)):
    """picamera2 0.3.38's signatures, over a sensor that sees the R, G, B array `rgb`."""

    class Picamera2:
        opened = []  # noqa: RUF012

        @staticmethod
        def global_camera_info():
            found = [{"Model": "imx708", "Id": id, "Num": number} for number, id in enumerate(ids)]
            return sorted(found, key=lambda camera: "/usb" in camera["Id"])

        @staticmethod
        def load_tuning_file(tuning_file, dir=None):
            if not tuning_file.endswith(".json"):
                raise RuntimeError("Tuning file not found")
            return {"name": tuning_file}

        def __init__(self, camera_num=0, verbose_console=None, tuning=None, allocator=None):
            self.id, self.tuning = ids[camera_num], tuning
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
            return {"main": {"format": "XBGR8888", **(main or {})}, "queue": queue}

        def configure(self, camera_config=None):
            self.config = camera_config

        def start(self, config=None, show_preview=False):
            self.started = True

        @contextmanager
        def captured_request(self, wait=None, flush=None):
            assert isinstance(wait, float), "the real one would wait for ever"
            if self.hung or not self.started:
                raise TimeoutError
            yield SimpleNamespace(make_array=self._array)

        def close(self):
            self.closed = True

        def _array(self, name):
            order = {"RGB888": [2, 1, 0], "BGR888": [0, 1, 2], "XBGR8888": [0, 1, 2, 2]}
            return np.ascontiguousarray(rgb[..., order[self.config[name]["format"]]])

    return SimpleNamespace(Picamera2=Picamera2)
