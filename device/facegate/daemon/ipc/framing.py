"""Messages on Unix sockets: four bytes of length, then MessagePack."""

import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from facegate.errors import FacegateError

DOOR_SOCKET = "door.sock"
CAMERA_SOCKET = "camera.sock"

_MAX_MESSAGE_BYTES = 64 * 2**20
_MAX_ADDRESS_BYTES = 100  # Linux allows 107 bytes, and macOS 103.


class DoorError(FacegateError):
    """The door has refused, or could not do what was asked."""


class DoorUnavailable(DoorError):
    """The door, or its camera, is not running or does not answer."""


class DoorStopped(DoorUnavailable):
    """No door is running on this state folder, as opposed to one that is slow to answer."""


def expired() -> DoorUnavailable:
    return DoorUnavailable("the door was held up, so that was not carried out", "try again")


def send(channel: socket.socket, message: msgspec.Struct) -> None:
    body = msgspec.msgpack.encode(message)
    channel.sendall(len(body).to_bytes(4) + body)


def receive(channel: socket.socket, kind: Any, max_bytes: int = _MAX_MESSAGE_BYTES) -> Any:
    """One message of a type or union. ConnectionError if the other end has gone."""
    size = int.from_bytes(_read(channel, 4))
    if size > max_bytes:
        raise DoorError(f"a message of {size} bytes is over the limit of {max_bytes}")
    try:
        return msgspec.msgpack.decode(_read(channel, size), type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise DoorError(f"a message to or from the door is not valid: {error}") from None


def _read(channel: socket.socket, size: int) -> bytearray:
    data = bytearray(size)
    rest = memoryview(data)
    while rest:
        if not (count := channel.recv_into(rest)):
            raise ConnectionError("the other end has closed")
        rest = rest[count:]
    return data


@contextmanager
def asking(path: Path, request: msgspec.Struct, timeout: float) -> Iterator[socket.socket]:
    """A connection to the socket at `path`, on which `request` has been sent."""
    with socket.socket(socket.AF_UNIX) as channel:
        channel.settimeout(timeout)
        with address(path) as name:
            channel.connect(name)
        send(channel, request)
        yield channel


@contextmanager
def address(path: Path) -> Iterator[str]:
    """A name for the socket at `path` that is short enough to bind or connect to."""
    if len(os.fsencode(path)) <= _MAX_ADDRESS_BYTES:
        yield str(path)
        return
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder) / "state"
        link.symlink_to(path.parent.absolute())
        yield str(link / path.name)
