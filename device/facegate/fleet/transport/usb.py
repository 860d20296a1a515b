"""The same messages on a USB stick: a roster file goes to a door, and a receipt comes back.

    magic (8) | messages | index (msgpack: topic -> offset, length) | offset of the index (8)

The file adds no protection of its own, and needs none.
"""

import os
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from facegate.files import write_atomic
from facegate.fleet import FleetError
from facegate.fleet.door.sync import DoorSync
from facegate.fleet.hub.registry import Registry
from facegate.fleet.hub.sync import Hub
from facegate.fleet.protocol.channel import Rejected
from facegate.fleet.protocol.messages import MESSAGE_LIMIT, Count, Publication, header_topic
from facegate.fleet.protocol.stored import PairedDoor
from facegate.records import Roster

_MAGIC = b"FGSTICK"
_FORMAT = b"\x01"
_OFFSET = struct.Struct(">Q")
_Index = list[tuple[str, Count, Count]]


class StickResult(NamedTuple):
    """What a stick did at a door. `problem` is why part of it could not be applied."""

    accepted: bool
    on_hold: bool
    problem: str | None


def roster_file(folder: Path, door_id: str) -> Path:
    return folder / f"facegate-{door_id}.roster"


def receipt_file(folder: Path, door_id: str) -> Path:
    return folder / f"facegate-{door_id}.receipt"


def doors_on(roster: Roster, folder: Path) -> list[PairedDoor]:
    """The paired doors that this stick has been used for."""
    return [
        door
        for door in Registry(roster).paired()
        if roster_file(folder, door.id).exists() or receipt_file(folder, door.id).exists()
    ]


def collect(hub: Hub, folder: Path, door: PairedDoor, now: float) -> bool:
    """Take in a door's receipt and delete it. False if there is none."""
    path = receipt_file(folder, door.id)
    if not path.exists():
        return False
    with _opened(path, "delete it, and take the stick to the door again") as stick:
        for message in stick:
            for complaint in hub.receive([message], now):
                raise Rejected(complaint)
    path.unlink()
    return True


def load(hub: Hub, folder: Path, door: PairedDoor, now: float) -> Path:
    """Write a door's whole roster."""
    path = roster_file(folder, door.id)
    _write(path, hub.export(door.id, now))
    return path


def visit(door: DoorSync, folder: Path) -> StickResult:
    """Apply this door's roster file, and leave a receipt in its place."""
    path = roster_file(folder, door.id)
    if not path.exists():
        raise FleetError(
            f"{folder} has no {path.name}, the file for this door",
            f"on the hub, run `facegate fleet usb FOLDER {door.state.name or 'DOOR'}`",
        )
    with _opened(path, "write it again on the hub") as stick:
        door.receive(Publication(header_topic(door.id), stick.read(header_topic(door.id))))
        while door.advance(stick.read):
            pass
        state = door.state
        update = door.current_update(state)
        if door.header is None or (update and any(p.through > state.cursor for p in update.pages)):
            raise Rejected("part of it is damaged")
    _write(receipt_file(folder, door.id), door.export())
    path.unlink()  # It holds templates, and the people in it may be removed.
    return StickResult(update is not None, door.header.update is None, door.problem)


class _Stick:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        size = os.fstat(stream.fileno()).st_size
        if stream.read(len(_MAGIC)) != _MAGIC or size < len(_MAGIC) + 1 + _OFFSET.size:
            raise Rejected("it is not a file of facegate's")
        if stream.read(1) != _FORMAT:
            raise Rejected("it is from a newer facegate", "upgrade this one")
        self._end = size - _OFFSET.size
        stream.seek(self._end)
        (start,) = _OFFSET.unpack(stream.read())
        try:
            self._index = msgspec.msgpack.decode(self._slice(start, self._end - start), type=_Index)
        except (msgspec.DecodeError, UnicodeError):
            raise Rejected("it is damaged or cut short") from None
        self._places = {topic: (start, length) for topic, start, length in self._index}

    def __iter__(self) -> Iterator[Publication]:
        return (
            Publication(topic, self._slice(start, length)) for topic, start, length in self._index
        )

    def read(self, topic: str) -> bytes:
        return self._slice(*self._places.get(topic, (0, 0)))

    def _slice(self, start: int, length: int) -> bytes:
        if not 0 <= length <= min(MESSAGE_LIMIT, self._end - start):
            raise Rejected("it is damaged or cut short")
        self._stream.seek(start)
        return self._stream.read(length)


@contextmanager
def _opened(path: Path, remedy: str) -> Iterator[_Stick]:
    with path.open("rb") as stream:
        try:
            yield _Stick(stream)
        except Rejected as error:
            raise FleetError(f"{path} cannot be used ({error})", remedy) from None


def _write(path: Path, messages: Iterable[Publication]) -> None:
    def chunks() -> Iterator[bytes]:
        yield _MAGIC + _FORMAT
        index, offset = _Index(), len(_MAGIC + _FORMAT)
        for topic, payload in messages:
            index.append((topic, offset, len(payload)))
            offset += len(payload)
            yield payload
        yield msgspec.msgpack.encode(index) + _OFFSET.pack(offset)

    # It is sealed, and the user who reads it will be another machine's.
    write_atomic(path, chunks(), mode=0o644)
