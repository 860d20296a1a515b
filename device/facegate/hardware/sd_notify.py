"""Tell systemd that a service is ready, alive or stopping (sd_notify)."""

import os
import socket
from contextlib import suppress


class Notifier:
    """Sends notifications to systemd, if it started this process.

    Make it before starting child processes, so that they do not inherit the socket's address.
    """

    def __init__(self) -> None:
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address

    def ready(self) -> None:
        self._send("READY=1")

    def alive(self) -> None:
        """Feed the watchdog. Call it about once a second from the loop that is to be guarded."""
        self._send("WATCHDOG=1")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def _send(self, message: str) -> None:
        if not self._address:
            return
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.setblocking(False)
            with suppress(OSError):  # systemd's answer to silence is the right one: a restart.
                channel.sendto(message.encode(), self._address)
