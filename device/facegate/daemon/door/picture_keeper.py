"""Takes and stores a picture of each denial and alarm, on threads that the door never waits for."""

import logging
import shutil
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Semaphore

from msgspec.structs import replace

from facegate.access.messages import SaveFailures
from facegate.daemon.client import DoorClient
from facegate.daemon.ipc.control_messages import Event
from facegate.errors import FacegateError
from facegate.records import Roster, pictures

_SIDE = 480  # Pixels, at which any JPEG fits in an answer to a hub.
_LATE_SECONDS = 3.0  # A later frame may show someone else.
_BACKLOG = 100  # Pictures that may wait in memory, as during an import.
_LEAST_FREE = 100 * 2**20  # The log needs the disk more.

_log = logging.getLogger(__name__)


class PictureKeeper:
    """Stands before the log's writer, and names a picture in each entry that is to have one."""

    def __init__(self, roster: Roster, persist: Callable[[Event | SaveFailures], None]) -> None:
        self._roster, self._persist = roster, persist
        self._events: tuple[str, ...] = ()  # Those that get a picture.
        self._room = Semaphore(_BACKLOG)
        self._camera, self._writer = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self.read_setting()

    def read_setting(self) -> None:
        with suppress(FacegateError):
            self._events = pictures.EVENTS if self._roster.site.settings.pictures else ()

    def persist(self, item: Event | SaveFailures) -> None:
        if isinstance(item, Event) and item.event in self._events and self._room.acquire(False):
            item = replace(item, detail={**item.detail, "picture_id": pictures.new_name(item.time)})
            self._camera.submit(self._take, item, time.monotonic() + _LATE_SECONDS)
        self._persist(item)

    def close(self) -> None:
        self._camera.shutdown(cancel_futures=True)
        self._writer.shutdown(cancel_futures=True)

    def _take(self, event: Event, deadline: float) -> None:
        jpeg = b""
        with suppress(FacegateError):  # The camera has an alarm of its own.
            if time.monotonic() < deadline:
                jpeg = DoorClient(self._roster.state).preview(_SIDE)
        self._writer.submit(self._store, event, jpeg if time.monotonic() < deadline else b"")

    def _store(self, event: Event, jpeg: bytes) -> None:
        people = map(str, filter(None, (event.person, event.detail.get("other"))))
        try:
            if jpeg and shutil.disk_usage(self._roster.state).free > _LEAST_FREE:
                pictures.add(self._roster, str(event.detail["picture_id"]), jpeg, people)
        except (FacegateError, OSError) as error:
            _log.warning("a picture is lost: %s", error)
        finally:
            self._room.release()
