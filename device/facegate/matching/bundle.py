"""The signed file that carries a trained model from the workstation to a door.

    magic (8) | version (2) | signer (32) | signature (64) | index length (4) | index | parts

The signature is Ed25519 over the SHA-256 of every other byte. The index is JSON: the manifest and
the length of each part. Nothing is parsed until the signature holds.
"""

import hashlib
import struct
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from facegate.errors import BundleError
from facegate.files import read_limited
from facegate.matching.calibration import Calibration

VERSION = 1
SIZE_LIMIT = 512 * 2**20

_MAGIC = b"FACEGATE"
_HEADER = struct.Struct(">8sH32s")
_SIGNATURE_SIZE = 64
_LENGTH = struct.Struct(">I")


class Step(msgspec.Struct, frozen=True):
    """A choice that a recipe made, by name, with the settings that the device needs for it."""

    kind: str
    options: dict[str, Any] = {}


class Design(msgspec.Struct, frozen=True):
    """How the parts fit together: all that scoring needs besides the parts themselves."""

    representation: Step
    unit_length: bool  # Whether projected vectors are scaled to unit length.
    rule: Step


class NetworkEntry(msgspec.Struct, frozen=True):
    """A face network in a bundle, with the design and thresholds of its head."""

    name: str | None  # None unless it is a published one.
    design: Design
    calibration: Calibration
    folder: str = ""  # Its parts are "<folder>/<part>", compressed. The main network has none.
    quick: bool = False  # It is tried first, and settles a frame only if that matches clearly.

    @property
    def embedder(self) -> str:
        """Names what turns a face into a vector. Stored vectors suit any bundle with the same."""
        step = msgspec.json.encode(self.design.representation, order="sorted")
        return _digest([step])[:16].hex()


class Manifest(msgspec.Struct, frozen=True):
    """Everything in a bundle but its parts. `design` and `calibration` are the main network's."""

    recipe: str
    design: Design
    calibration: Calibration
    personal: bool  # Whether it was trained on real people, which makes it personal data.
    notes: dict[str, Any] = {}  # The whole recipe and what the build measured, for the record.
    others: tuple[NetworkEntry, ...] = ()  # The strongest first.


class _Index(msgspec.Struct):
    manifest: Manifest
    parts: dict[str, Annotated[int, msgspec.Meta(ge=0)]]


@dataclass(frozen=True)
class Bundle:
    """A bundle whose signature has been checked."""

    manifest: Manifest
    signer: bytes
    id: str  # Templates belong to one bundle, and carry this.
    # Apart from one another, so that the interpreter can run a network with no second copy.
    parts: Mapping[str, bytes] = field(repr=False)
    preamble: bytes = field(repr=False)  # All that comes before them in the file.

    @classmethod
    def read(cls, path: str | PathLike[str], signer: bytes | None = None) -> Self:
        try:
            data = read_limited(Path(path), SIZE_LIMIT, "a bundle")
        except OSError as error:
            raise BundleError(
                f"cannot read {path}: {error.strerror}", "`facegate-trainer build` makes a bundle"
            ) from None
        return cls.parse(data, signer, name=str(path))

    @classmethod
    def parse(cls, data: bytes, signer: bytes | None = None, *, name: str = "the bundle") -> Self:
        """Check the signature, and that it is `signer`'s if one is given."""
        start = _HEADER.size + _SIGNATURE_SIZE
        if len(data) < start + _LENGTH.size or not data.startswith(_MAGIC):
            raise BundleError(f"{name} is not a bundle", "`facegate-trainer build` makes one")
        _, version, untrusted_signer = _HEADER.unpack_from(data)
        if version != VERSION:
            raise BundleError(
                f"{name} has format {version}, and this facegate reads format {VERSION}",
                "upgrade facegate, or copy the bundle again",
            )
        body = memoryview(data)[start:]
        digest = _digest([data[: _HEADER.size], body])
        try:
            key = Ed25519PublicKey.from_public_bytes(untrusted_signer)
            key.verify(data[_HEADER.size : start], digest)
        except InvalidSignature:
            raise BundleError(
                f"{name} is damaged or altered: its signature does not match", "copy it again"
            ) from None
        if signer is not None and untrusted_signer != signer:
            from facegate.signing import fingerprint

            raise BundleError(
                f"{name} is signed by {fingerprint(untrusted_signer)}, not by the trusted key "
                f"{fingerprint(signer)}",
                "build it with the site's key",
            )
        manifest, parts = _unpack(body, name)
        preamble = data[: len(data) - sum(map(len, parts.values()))]
        return cls(manifest, untrusted_signer, digest[:16].hex(), parts, preamble)

    @classmethod
    def sign(cls, manifest: Manifest, parts: Mapping[str, bytes], key: Ed25519PrivateKey) -> Self:
        header = _HEADER.pack(_MAGIC, VERSION, key.public_key().public_bytes_raw())
        index = msgspec.json.encode(_Index(manifest, {name: len(parts[name]) for name in parts}))
        body = b"".join([_LENGTH.pack(len(index)), index, *parts.values()])
        return cls.parse(header + key.sign(_digest([header, body])) + body)

    @property
    def data(self) -> bytes:
        """The whole file."""
        return b"".join([self.preamble, *self.parts.values()])

    @property
    def recipe(self) -> str:
        return self.manifest.recipe

    @property
    def calibration(self) -> Calibration:
        return self.manifest.calibration

    @property
    def default_rate(self) -> float:
        """The false-accept rate of a claim, unless another is asked for."""
        deciding = (each for each in self.networks if not each.quick)
        return max(each.calibration.default_rate(each.name) for each in deciding)

    @property
    def personal(self) -> bool:
        return self.manifest.personal

    @property
    def liveness(self) -> bool:
        """Whether it has a spoof check."""
        return "liveness" in self.parts

    @cached_property
    def networks(self) -> tuple[NetworkEntry, ...]:
        """Its face networks, the main one first. The first that a template has decides on it."""
        manifest = self.manifest
        main = NetworkEntry(manifest.notes.get("network"), manifest.design, manifest.calibration)
        return main, *manifest.others

    @property
    def embedder(self) -> str:
        """The main network's."""
        return self.networks[0].embedder


def _digest(pieces: Iterable[bytes | memoryview]) -> bytes:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.digest()


def _unpack(body: memoryview, name: str) -> tuple[Manifest, dict[str, bytes]]:
    offset = _LENGTH.size + _LENGTH.unpack_from(body)[0]
    try:
        index = msgspec.json.decode(body[_LENGTH.size : offset], type=_Index)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BundleError(f"{name} has an unreadable index ({error})", "build it again") from None
    parts = {}
    for part, length in index.parts.items():
        parts[part] = bytes(body[offset : offset + length])
        offset += length
    if offset != len(body):
        raise BundleError(f"{name} is not as long as its index says", "build it again")
    return index.manifest, parts
