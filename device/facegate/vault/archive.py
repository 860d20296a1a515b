"""A file encrypted under a passphrase, written and read a piece at a time.

    magic (8) | version (2) | salt (16) | pieces, each: length (4) | sealed bytes

Each piece is bound to its place, and an empty one ends the file, so none can be moved or cut off.

A file can also be written with only the passphrase's `PublicKey`. The version's top bit is then
set, and a one-time X25519 public key (32) follows the salt. The same passphrase opens it.
"""

import hashlib
import hmac
import os
import struct
import unicodedata
from collections.abc import Generator, Iterable, Iterator
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from facegate.files import write_atomic
from facegate.vault.sealing import KEY_BYTES, Sealer, TamperError, VaultError

MIN_PASSPHRASE = 12
_HEADER = struct.Struct(">8sH16s")
_LENGTH = struct.Struct(">I")
_MAX_PIECE = 256 * 2**20
_BY_PUBLIC_KEY = 0x8000


class ArchiveKind(NamedTuple):
    """A kind of archive. `format` is the one to write, or the latest that may be read."""

    magic: bytes
    name: str
    format: int = 1


class PublicKey(NamedTuple):
    """What writes archives for a passphrase, and cannot open them.

    No archive holds `key` in the clear, so someone who has only the files cannot forge another.
    """

    salt: bytes
    key: bytes


def public_key(passphrase: str) -> PublicKey:
    salt = _new_salt(passphrase)
    return PublicKey(salt, _private_key(passphrase, salt).public_key().public_bytes_raw())


def write_archive(
    path: Path, kind: ArchiveKind, secret: str | PublicKey, pieces: Iterable[bytes]
) -> None:
    """Write the file whole, durably and for its owner alone, or leave what was there."""
    if isinstance(secret, str):
        salt = _new_salt(secret)
        header = _HEADER.pack(kind.magic, kind.format, salt)
        sealer = _sealer(secret, salt, kind.format)
    else:
        once = X25519PrivateKey.generate()
        header = _HEADER.pack(kind.magic, kind.format | _BY_PUBLIC_KEY, secret.salt)
        header += once.public_key().public_bytes_raw()
        sealer = _agreed_sealer(once, secret.key, header + secret.key)
    if path.exists() and not _starts_with(path, kind.magic):
        raise VaultError(f"{path} exists and is not a {kind.name}", "choose another name")

    def chunks() -> Iterator[bytes]:
        yield header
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
        _, flagged, salt = _HEADER.unpack(header)
        version = flagged & ~_BY_PUBLIC_KEY
        if version > kind.format:
            raise VaultError(
                f"{path} has format {version}, from a newer facegate", "upgrade facegate"
            )
        if flagged & _BY_PUBLIC_KEY:
            ours, once = _private_key(passphrase, salt), stream.read(KEY_BYTES)
            try:
                bound = header + once + ours.public_key().public_bytes_raw()
                sealer = _agreed_sealer(ours, once, bound)
            except ValueError:
                raise TamperError(f"{path} is damaged or cut short", "use another copy") from None
        else:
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


def _new_salt(passphrase: str) -> bytes:
    """A salt for a new passphrase, which must be long enough."""
    if len(passphrase) < MIN_PASSPHRASE:
        raise VaultError(
            f"a passphrase needs at least {MIN_PASSPHRASE} characters", "use several random words"
        )
    return os.urandom(16)


def _private_key(passphrase: str, salt: bytes) -> X25519PrivateKey:
    return X25519PrivateKey.from_private_bytes(_stretch(passphrase, salt + b"x25519"))


def _agreed_sealer(ours: X25519PrivateKey, theirs: bytes, bound: bytes) -> Sealer:
    """The sealer that both ends of a key agreement reach, bound to the header and both keys."""
    shared = ours.exchange(X25519PublicKey.from_public_bytes(theirs))
    return Sealer(hmac.digest(bound, shared, "sha256"))


def _sealer(passphrase: str, salt: bytes, version: int) -> Sealer:
    if version != 1:  # So that changing the header does not get it past an older release.
        salt += version.to_bytes(2)
    return Sealer(_stretch(passphrase, salt))


def _stretch(passphrase: str, salt: bytes) -> bytes:
    secret = unicodedata.normalize("NFKC", passphrase).encode(errors="surrogateescape")
    # 64 MB, which a 512 MB Pi can spare beside a running door.
    return hashlib.scrypt(secret, salt=salt, n=2**16, r=8, p=2, maxmem=2**27, dklen=KEY_BYTES)
