"""A file encrypted under a passphrase, written and read a piece at a time.

    magic (8) | version (2) | salt (16) | pieces, each: length (4) | sealed bytes

Each piece is bound to its place, and an empty one ends the file, so none can be moved or cut off.
"""

import hashlib
import os
import struct
import unicodedata
from collections.abc import Generator, Iterable, Iterator
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from facegate.files import write_atomic
from facegate.vault.sealing import KEY_BYTES, Sealer, TamperError, VaultError

MIN_PASSPHRASE = 12
_HEADER = struct.Struct(">8sH16s")
_LENGTH = struct.Struct(">I")
_MAX_PIECE = 256 * 2**20


class ArchiveKind(NamedTuple):
    """A kind of archive. `format` is the one to write, or the latest that may be read."""

    magic: bytes
    name: str
    format: int = 1


def write_archive(path: Path, kind: ArchiveKind, passphrase: str, pieces: Iterable[bytes]) -> None:
    """Write the file whole, durably and for its owner alone, or leave what was there."""
    if len(passphrase) < MIN_PASSPHRASE:
        raise VaultError(
            f"a passphrase needs at least {MIN_PASSPHRASE} characters", "use several random words"
        )
    if path.exists() and not _starts_with(path, kind.magic):
        raise VaultError(f"{path} exists and is not a {kind.name}", "choose another name")
    salt = os.urandom(16)
    sealer = _sealer(passphrase, salt, kind.format)

    def chunks() -> Iterator[bytes]:
        yield _HEADER.pack(kind.magic, kind.format, salt)
        for number, piece in enumerate(chain(pieces, [b""])):
            sealed = sealer.seal(piece, f"{kind.name} {number}")
            yield _LENGTH.pack(len(sealed)) + sealed

    write_atomic(path, chunks())


def read_archive(path: Path, kind: ArchiveKind, passphrase: str) -> Generator[bytes, None, None]:
    """The pieces. Trust them as a whole only once the iterator has ended without an error."""
    with path.open("rb") as stream:
        header = stream.read(_HEADER.size)
        if len(header) < _HEADER.size or not header.startswith(kind.magic):
            raise VaultError(f"{path} is not a facegate {kind.name}", "check the path")
        _, version, salt = _HEADER.unpack(header)
        if version > kind.format:
            raise VaultError(
                f"{path} has format {version}, from a newer facegate", "upgrade facegate"
            )
        sealer = _sealer(passphrase, salt, version)
        for number in count():
            length = int.from_bytes(stream.read(_LENGTH.size))
            try:
                piece = sealer.unseal(stream.read(min(length, _MAX_PIECE)), f"{kind.name} {number}")
            except TamperError:
                if number:
                    raise TamperError(
                        f"{path} is damaged or cut short", "use another copy"
                    ) from None
                raise TamperError(f"the passphrase is wrong, or {path} is damaged") from None
            if not piece:
                return
            yield piece


def _starts_with(path: Path, magic: bytes) -> bool:
    with path.open("rb") as stream:
        return magic.startswith(stream.read(len(magic)))


def _sealer(passphrase: str, salt: bytes, version: int) -> Sealer:
    if version != 1:  # So that changing the header does not get it past an older release.
        salt += version.to_bytes(2)
    secret = unicodedata.normalize("NFKC", passphrase).encode(errors="surrogateescape")
    # 64 MB, which a 512 MB Pi can spare beside a running door.
    key = hashlib.scrypt(secret, salt=salt, n=2**16, r=8, p=2, maxmem=2**27, dklen=KEY_BYTES)
    return Sealer(key)
