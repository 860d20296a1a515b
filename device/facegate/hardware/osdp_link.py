"""What both ends of an OSDP link need: the serial port as libosdp's channel, and the key file."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from osdp import Channel
from serial import Serial

from facegate.files import write_atomic
from facegate.hardware.errors import HardwareError

KEY_BYTES = 16
_INSTALL_KEY = bytes(range(0x30, 0x40))  # Published in the standard.


class Port(Channel):
    """A serial port. It keeps a `failure` for our own thread, since libosdp's would swallow it.

    Nothing is written after `silent_from`, a time on the monotonic clock.
    """

    def __init__(self, serial: Serial) -> None:
        self._serial = serial
        self.failure: OSError | None = None
        self.silent_from = math.inf
        self.last_write = time.monotonic()

    def read(self, max_bytes: int) -> bytes:
        try:
            return bytes(self._serial.read(max_bytes))
        except OSError as error:
            self.failure = error
            return b""

    def write(self, buf: bytes) -> int:
        self.last_write = time.monotonic()
        if self.last_write >= self.silent_from:
            return len(buf)
        try:
            return self._serial.write(buf) or 0
        except OSError as error:
            self.failure = error
            return 0

    def flush(self) -> None:
        self.read(4096)


@contextmanager
def open_port(device: str, baud: int) -> Iterator[Port]:
    with Serial(device, baud, timeout=0, write_timeout=1, exclusive=True) as serial:
        yield Port(serial)


def is_secret(key: bytes) -> bool:
    """Whether a key has the right length, and is not one that anyone would try first."""
    return len(key) == KEY_BYTES and key != _INSTALL_KEY and any(key)


def read_key(file: str, pair_command: str) -> bytes:
    """The secure channel's base key. The command that makes one is named in any error."""
    try:
        key = bytes.fromhex(Path(file).read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise HardwareError("it has no key yet", f"run `{pair_command}`") from None
    except ValueError:
        key = b""
    if not is_secret(key):
        raise HardwareError(
            f"{file} must hold a secret key of 32 hexadecimal digits",
            f"delete it, and run `{pair_command}`",
        )
    return key


def write_key(file: str, key: bytes, *, replace: bool) -> None:
    write_atomic(Path(file), f"{key.hex()}\n".encode(), 0o640, replace=replace)
