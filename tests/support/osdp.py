"""libosdp's own controller, as a site's panel at the far end of a pty."""

import os
import tty
from contextlib import ExitStack, suppress

import osdp

from facegate.hardware.settings import PanelSettings
from tests.support.waiting import wait_until

KEY = bytes(range(1, 17))
ADDRESS = 3


class Wire(osdp.Channel):
    """One end of a pty, which can be made to lose what it sends, or the cards that it receives."""

    def __init__(self, descriptor):
        self.descriptor = descriptor
        self.mute = self.deaf_to_cards = False

    def read(self, max_bytes):
        with suppress(BlockingIOError):
            data = os.read(self.descriptor, max_bytes)
            return b"" if self.deaf_to_cards and len(data) > 20 else data  # An ACK is shorter.
        return b""

    def write(self, buf):
        return len(buf) if self.mute else os.write(self.descriptor, buf)

    def flush(self):
        pass


class SitePanel(ExitStack):
    """`settings` is what facegate needs in order to be its reader."""

    def __init__(self, folder):
        super().__init__()
        far, near = os.openpty()
        self.callback(os.close, far)
        self.callback(os.close, near)
        tty.setraw(near)
        os.set_blocking(far, False)
        self.wire, self.key_file, self.controller = Wire(far), folder / "panel.key", None
        self.key_file.write_text(KEY.hex())
        self.settings = PanelSettings(
            port=os.ttyname(near), address=ADDRESS, key_file=str(self.key_file)
        )
        port = self.settings.port
        self.toml = f'{{port = "{port}", address = {ADDRESS}, key_file = "{self.key_file}"}}'
        self.callback(self.stop)

    def start(self, key=KEY, flags=(osdp.LibFlag.EnforceSecure,)):
        self.stop()
        info = osdp.PDInfo(ADDRESS, self.wire, key, flags=list(flags))
        self.controller = osdp.ControlPanel([info], log_level=osdp.LogLevel.Emergency)
        self.controller.start()

    def stop(self):
        if self.controller:
            self.controller.teardown()
        self.controller = None

    def wait_until_secure(self):
        wait_until(lambda: self.controller.is_sc_active(ADDRESS))

    def next(self, kind):
        def event():
            got = self.controller.get_event(ADDRESS, timeout=0.2)
            return isinstance(got, kind) and got

        return wait_until(event)

    def next_card(self):
        """Its bits."""
        card = self.next(osdp.events.CardRead)
        return "".join(f"{byte:08b}" for byte in card.data)[: card.bits]

    def send(self, command):
        """The controller takes no command while a slow machine has let the link drop."""
        wait_until(lambda: self.controller.submit_command(ADDRESS, command))

    def flash(self, colour):
        timed = osdp.commands.TemporaryLEDParams(
            on_color=osdp.LEDColor[colour], on_count=5, timer_count=30
        )
        self.send(osdp.commands.LED(temporary=timed))
