"""Open a card reader or keypad, of whichever type door.toml names."""

from importlib.util import find_spec

from facegate.hardware.errors import HardwareError
from facegate.hardware.events import PartKind, Sink
from facegate.hardware.part_thread import PartThread
from facegate.hardware.readers import usb, wiegand
from facegate.hardware.settings import OsdpSettings, ReaderSettings, WiegandSettings
from facegate.hardware.signals import Feedback, SignalState


def reader_name(settings: ReaderSettings) -> str:
    if isinstance(settings, WiegandSettings):
        return f"Wiegand reader on GPIO {settings.d0} and {settings.d1}"
    if isinstance(settings, OsdpSettings):
        return f"OSDP reader on {settings.port}"
    return f"USB reader {settings.device}"


class _Reader(SignalState):
    def __init__(self, settings: ReaderSettings, sink: Sink) -> None:
        super().__init__()
        self._settings = settings
        self._sink = sink
        self._thread = PartThread(reader_name(settings), PartKind.READER, sink, self._listen)

    def close(self) -> None:
        self._thread.close()

    def _listen(self, thread: PartThread) -> None:
        if isinstance(self._settings, WiegandSettings):
            wiegand.listen(self._settings, self._sink, thread)
        elif isinstance(self._settings, OsdpSettings):
            require_osdp()
            from facegate.hardware.readers import osdp

            osdp.listen(self._settings, self, self._sink, thread)
        else:
            usb.listen(self._settings, self._sink, thread)


def open_reader(settings: ReaderSettings, sink: Sink) -> Feedback:
    """Send a reader's cards and keys to `sink`. One with a light of its own shows signals too.

    A reader that is missing or fails arrives as a `PartStatus`, and is tried until it works.
    """
    return _Reader(settings, sink)


def pair_reader(settings: OsdpSettings) -> None:
    """Give this door's key to an OSDP reader that is in install mode."""
    require_osdp()
    from facegate.hardware.readers import osdp

    osdp.pair(settings)


def require_osdp() -> None:
    """Refuse, with the remedy, where libosdp is not installed."""
    if not (find_spec("osdp") and find_spec("serial")):
        raise HardwareError("OSDP's libraries are missing", "install facegate with its `pi` extra")
