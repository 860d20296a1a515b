"""A template as it is stored, which can be read without loading NumPy."""

from typing import Self

import msgspec

from facegate.errors import BundleError

VERSION = 1


class _TemplateVersion(msgspec.Struct, array_like=True):
    version: int


class PackedTemplate(_TemplateVersion):
    """The fields of a `Template`, with its arrays in float16."""

    bundle: str
    embedder: str
    enrolled: int
    faces: int
    vectors: bytes
    model: bytes
    adapted_model: bytes
    others: tuple[bytes, ...] = ()
    pending: dict[str, bytes] = {}
    offered: bytes = b""

    @classmethod
    def parse(cls, data: bytes) -> Self:
        try:
            # The version is read alone, since a later layout need not fit this one.
            if (version := msgspec.msgpack.decode(data, type=_TemplateVersion).version) != VERSION:
                raise BundleError(f"a template has format {version}", "upgrade facegate")
            return msgspec.msgpack.decode(data, type=cls)
        except msgspec.DecodeError as error:
            raise BundleError(f"not a template ({error})", "enrol the person again") from None

    def to_bytes(self, **changes: object) -> bytes:
        return msgspec.msgpack.encode(msgspec.structs.replace(self, **changes))
