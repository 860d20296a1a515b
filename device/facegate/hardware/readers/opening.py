"""Open a card reader or keypad, of whichever type door.toml names."""

from importlib.util import find_spec

from facegate.hardware.errors import HardwareError
from facegate.hardware.events import CardRead, Event, PartKind, PartStatus, Sink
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

    def leaving(event: Event) -> None:
        """Keys and bad reads at the way out must not disturb someone who is coming in."""
        if isinstance(event, CardRead | PartStatus):
            sink(CardRead(event.card, way_out=True) if isinstance(event, CardRead) else event)

    heard = leaving if settings.way_out else sink

    def listen(signals: SignalPlayer, thread: PartThread) -> None:
        if isinstance(settings, WiegandSettings):
            wiegand.listen(settings, heard, thread)
        elif isinstance(settings, OsdpSettings):
            require_osdp()
            from facegate.hardware.readers import osdp

            osdp.listen(settings, signals, heard, thread)
        else:
            usb.listen(settings, heard, thread)

    return SignalPlayer(reader_name(settings), PartKind.READER, sink, listen)


def require_osdp() -> None:
    """Refuse, with the remedy, where libosdp is not installed."""
    if not (find_spec("osdp") and find_spec("serial")):
        raise HardwareError("OSDP's libraries are missing", "install facegate with its `pi` extra")
