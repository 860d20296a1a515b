"""A door for as long as a program needs one."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from facegate.access.reasons import Alarm
from facegate.access.rules import Mode
from facegate.daemon.client import DoorClient
from facegate.daemon.config import load_config
from facegate.daemon.door.process import DoorProcess
from facegate.hardware.settings import InputSettings


@contextmanager
def door_session(state: Path, config: Path | None = None) -> Iterator[DoorClient]:
    """The running door, or else one for this block with the camera and readers but no relay."""
    client = DoorClient(state)
    if client.running():
        yield client
        return
    settings = load_config(config).in_trial(None)
    rules = replace(settings.rules, mode=Mode.CARD_FACE)
    with in_background(
        DoorProcess(state, replace(settings, relay=None, inputs=InputSettings(), rules=rules))
    ):
        yield client


@contextmanager
def in_background(door: DoorProcess) -> Iterator[DoorProcess]:
    """Run a door on a thread, from when its camera has either started or failed."""
    with door:
        thread = threading.Thread(target=door.run, name="door", daemon=True)
        thread.start()
        try:
            # The supervisor raises the alarm in the end, however the start goes wrong.
            while thread.is_alive() and not _settled(door):
                time.sleep(0.02)
            yield door
        finally:
            door.stop()
            thread.join()


def _settled(door: DoorProcess) -> bool:
    status = door.status()
    return status.camera_ok or Alarm.CAMERA in status.alarms
