"""Open a card reader or keypad, of whichever type door.toml names."""

from importlib.util import find_spec

from facegate.hardware.errors import HardwareError
from facegate.hardware.events import PartKind, Sink
from facegate.hardware.part_thread import PartThread
from facegate.hardware.readers import usb, wiegand
from facegate.hardware.settings import OsdpSettings, ReaderSettings, WiegandSettings
from facegate.hardware.signals import Feedback, SignalPlayer


def reader_name(settings: ReaderSettings) -> str:
    if isinstance(settings, WiegandSettings):
        return f"Wiegand reader on GPIO {settings.d0} and {settings.d1}"
    if isinstance(settings, OsdpSettings):
        return f"OSDP reader on {settings.port}"
    return f"USB reader {settings.device}"


def open_reader(settings: ReaderSettings, sink: Sink) -> Feedback:
    """Send a reader's cards and keys to `sink`. One with a light of its own shows signals too.

    A reader that is missing or fails arrives as a `PartStatus`, and is tried until it works.
    """

    def listen(signals: SignalPlayer, thread: PartThread) -> None:
        if isinstance(settings, WiegandSettings):
            wiegand.listen(settings, sink, thread)
        elif isinstance(settings, OsdpSettings):
            require_osdp()
            from facegate.hardware.readers import osdp

            osdp.listen(settings, signals, sink, thread)
        else:
            usb.listen(settings, sink, thread)

    return SignalPlayer(reader_name(settings), PartKind.READER, sink, listen)


def require_osdp() -> None:
    """Refuse, with the remedy, where libosdp is not installed."""
    if not (find_spec("osdp") and find_spec("serial")):
        raise HardwareError("OSDP's libraries are missing", "install facegate with its `pi` extra")
