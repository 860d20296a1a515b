"""An existing access control panel, which gets each card once its holder's face has matched."""

from typing import Protocol

from facegate.hardware.events import Sink
from facegate.hardware.readers.opening import require_osdp
from facegate.hardware.settings import PanelSettings


class Panel(Protocol):
    """An access control panel that takes cards from the door. No method blocks."""

    def send_card(self, attempt: int, bits: str) -> None:
        """Pass a card on, at once or never. Exactly one `PanelReceipt` follows."""

    def set_tamper(self, active: bool) -> None:
        """Tell the panel whether its reader's case is open."""

    def close(self) -> None: ...


def open_panel(settings: PanelSettings, sink: Sink) -> Panel:
    """Answer the panel as an OSDP reader. While it is silent, that is a `PartStatus`."""
    require_osdp()
    from facegate.hardware.osdp_peripheral import OsdpPeripheral

    return OsdpPeripheral(settings, sink)
