"""Try the camera and the wired parts directly, for when no door is running to be asked."""

import queue
import threading
import time
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from facegate.daemon.config import DoorConfig
from facegate.hardware.errors import CameraError, HardwareError
from facegate.hardware.events import Event, PartKind, PartStatus
from facegate.hardware.inputs import open_inputs
from facegate.hardware.panel import open_panel
from facegate.hardware.readers.opening import open_reader
from facegate.hardware.settings import CameraSettings, OsdpSettings
from facegate.hardware.signals import open_feedback
from facegate.hardware.speech import try_speaker

if TYPE_CHECKING:
    from facegate.arrays import Image

_CAMERA_TIMEOUT = 60.0
_LISTEN_SECONDS = 1.5
_OSDP_SECONDS = 10.0  # Silence on an OSDP link takes a while to count as a fault.


def capture_frames(settings: CameraSettings, count: int) -> tuple[list["Image"], float]:
    """Up to `count` frames, and how many came each second. A hung driver is left behind."""
    from facegate.hardware.camera import open_camera

    frames: list[Image] = []
    times: list[float] = []
    outcome: queue.SimpleQueue[Exception | None] = queue.SimpleQueue()

    def capture() -> None:
        try:
            with closing(open_camera(settings)) as camera:
                while len(frames) < count and (frame := camera.read()) is not None:
                    frames.append(frame)
                    times.append(time.monotonic())
            outcome.put(None)
        except Exception as error:
            outcome.put(error)

    threading.Thread(target=capture, daemon=True).start()
    try:
        if error := outcome.get(timeout=_CAMERA_TIMEOUT):
            raise error
    except queue.Empty:
        raise CameraError("the camera's driver hangs", "check its cable, and reboot") from None
    return frames, (len(times) - 1) / (times[-1] - times[0]) if len(times) > 1 else 0.0


def listen(config: DoorConfig) -> list[Event]:
    """What the inputs, light, buzzer, speaker, readers and panel report when they are opened."""
    events: list[Event] = []
    if config.speaker:
        try:
            try_speaker(config.speaker)
        except HardwareError as error:
            events.append(PartStatus("speaker", error, PartKind.SPEAKER))
    if not (config.inputs.lines or config.feedback.lines or config.readers or config.panel):
        return events
    with ExitStack() as stack:
        stack.enter_context(closing(open_inputs(config.inputs, events.append)))
        stack.enter_context(closing(open_feedback(config.feedback, events.append)))
        for reader in config.readers:
            stack.enter_context(closing(open_reader(reader, events.append)))
        if config.panel:
            try:
                stack.enter_context(closing(open_panel(config.panel, events.append)))
            except HardwareError as error:
                events.append(PartStatus("panel", error, PartKind.PANEL))
        osdp = config.panel or any(isinstance(each, OsdpSettings) for each in config.readers)
        time.sleep(_OSDP_SECONDS if osdp else _LISTEN_SECONDS)
    return events
