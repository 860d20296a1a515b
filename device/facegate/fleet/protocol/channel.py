"""Pairing, and the sealing of all that passes between a hub and one door.

A door's pairing code holds its ID and a fresh X25519 public key. The hub answers with an X25519 key
of its own, and HKDF makes the channel's key from the two, salted with the code. The code never
crosses the broker, so a header that opens proves that its sender was given it. The door then pins
that sender's Ed25519 key, which signs every header.

    header:        format (1) | signer (32) | exchange key (32) | sealed(signature (64) | body)
    anything else: format (1) | sealed(body)

Sealing is ChaCha20-Poly1305, with the message's `label` as associated data. Labels never change.
"""

import base64
import binascii
import hashlib
from typing import NamedTuple, TypeVar

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from facegate.fleet import FleetError
from facegate.fleet.protocol.messages import Page, Report, SyncHeader
from facegate.vault.sealing import Sealer, TamperError

T = TypeVar("T")
M = TypeVar("M", Page, Report)

ID_BYTES = 5

_FORMAT = b"\x01"
_KEY = 32
_SIGNATURE = 64
_CHECK = 3
_LOOK_ALIKES = str.maketrans("018", "OIB", "-")


class Rejected(FleetError):
    """A message is damaged, forged, or meant for another pairing."""


class Channel(msgspec.Struct, frozen=True):
    """What both ends keep of a pairing. `signer` and `exchange` are the hub's public keys."""

    key: bytes
    signer: bytes
    exchange: bytes

    def seal(self, message: Page | Report) -> bytes:
        return seal(self.key, msgspec.msgpack.encode(message), message.label)

    def open(self, sealed: bytes, kind: type[M]) -> M:
        return decode(unseal(self.key, sealed, kind.label), kind)

    def seal_header(self, header: SyncHeader, signing_key: Ed25519PrivateKey) -> bytes:
        body = msgspec.msgpack.encode(header)
        sealed = Sealer(self.key).seal(signing_key.sign(self._signed(body)) + body, header.label)
        return _FORMAT + self.signer + self.exchange + sealed

    def open_header(self, sealed: bytes) -> SyncHeader:
        plain = unseal(self.key, sealed[:1] + sealed[1 + 2 * _KEY :], SyncHeader.label)
        signature, body = plain[:_SIGNATURE], plain[_SIGNATURE:]
        try:
            Ed25519PublicKey.from_public_bytes(self.signer).verify(signature, self._signed(body))
        except InvalidSignature:
            raise Rejected("it is not signed by this door's hub") from None
        return decode(body, SyncHeader)

    def _signed(self, body: bytes) -> bytes:
        return b"facegate head" + self.exchange + body


class PairingCode(NamedTuple):
    """What a door shows so that a hub can pair with it. Secret until the pairing is made."""

    door: str
    public: bytes

    @classmethod
    def of(cls, door: str, private: bytes) -> "PairingCode":
        key = X25519PrivateKey.from_private_bytes(private)
        return cls(door, key.public_key().public_bytes_raw())

    @classmethod
    def parse(cls, text: str) -> "PairingCode":
        try:
            data = base64.b32decode("".join(text.split()).upper().translate(_LOOK_ALIKES))
        except (binascii.Error, ValueError):
            data = b""
        code = cls(data[:ID_BYTES].hex(), data[ID_BYTES:-_CHECK])
        if len(code.public) != _KEY or code.digest[:_CHECK] != data[-_CHECK:]:
            raise FleetError(
                "that pairing code is mistyped or cut short",
                "`facegate fleet join` on the door shows it again",
            )
        return code

    def __str__(self) -> str:
        text = base64.b32encode(bytes.fromhex(self.door) + self.public + self.digest[:_CHECK])
        return "-".join(text[start : start + 8].decode() for start in range(0, len(text), 8))

    @property
    def digest(self) -> bytes:
        return hashlib.sha256(_FORMAT + bytes.fromhex(self.door) + self.public).digest()


def offer(code: PairingCode, signer: bytes) -> Channel:
    """The hub's end of a new pairing."""
    private = X25519PrivateKey.generate()
    exchange = private.public_key().public_bytes_raw()
    return _agree(private, code.public, code, signer, exchange)


def accept(door: str, private: bytes, sealed_header: bytes) -> Channel:
    """The door's end of the pairing that a header claims. Trust it only once the header opens."""
    signer, exchange = sealed_header[1 : 1 + _KEY], sealed_header[1 + _KEY : 1 + 2 * _KEY]
    key = X25519PrivateKey.from_private_bytes(private)
    return _agree(key, exchange, PairingCode.of(door, private), signer, exchange)


def seal(key: bytes, plain: bytes, purpose: str) -> bytes:
    return _FORMAT + Sealer(key).seal(plain, purpose)


def unseal(key: bytes, sealed: bytes, purpose: str) -> bytes:
    if sealed[:1] > _FORMAT:
        raise Rejected("it is damaged, or from a newer facegate", "upgrade this one")
    try:
        return Sealer(key).unseal(sealed.removeprefix(_FORMAT), purpose)
    except TamperError:
        raise Rejected("it is damaged, or was sealed for another pairing") from None


def _agree(
    private: X25519PrivateKey, other: bytes, code: PairingCode, signer: bytes, exchange: bytes
) -> Channel:
    try:
        shared = private.exchange(X25519PublicKey.from_public_bytes(other))
    except ValueError:
        raise Rejected("it holds no usable key") from None
    salt = bytes.fromhex(code.door) + code.public
    key = HKDF(SHA256(), _KEY, salt, b"facegate channel" + signer + exchange).derive(shared)
    return Channel(key, signer, exchange)


def decode(body: bytes, kind: type[T]) -> T:
    try:
        return msgspec.msgpack.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Rejected(f"it cannot be read ({error})", "upgrade both ends") from None
