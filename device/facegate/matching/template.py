"""What is kept of one enrolled person."""

from dataclasses import dataclass, field
from typing import Self

import msgspec
import numpy as np

from facegate.arrays import Floats
from facegate.errors import BundleError

VERSION = 1

_STORED = np.dtype("<f2")


class _TemplateVersion(msgspec.Struct, array_like=True):
    version: int


class _Packed(_TemplateVersion):
    bundle: str
    embedder: str
    enrolled: int
    faces: int
    vectors: bytes
    model: bytes
    adapted_model: bytes


@dataclass(frozen=True, eq=False)
class Template:
    """The vectors are from before the projection, so a retrained bundle can remake the model."""

    bundle: str
    embedder: str
    enrolled: int  # The first this many vectors are from enrolment. Later matches added the rest.
    vectors: Floats = field(repr=False)  # (faces, d)
    model: Floats = field(repr=False)  # The rule's, of the enrolled vectors alone.
    adapted_model: Floats | None = field(
        default=None, repr=False
    )  # The same of all, if there are more.

    def to_bytes(self) -> bytes:
        """For `Verifier.template`. It is biometric data, and is not encrypted."""
        arrays = self.vectors, self.model, () if self.adapted_model is None else self.adapted_model
        vectors, model, adapted_model = (np.asarray(each, _STORED).tobytes() for each in arrays)
        counts = self.enrolled, len(self.vectors)
        return msgspec.msgpack.encode(
            _Packed(VERSION, self.bundle, self.embedder, *counts, vectors, model, adapted_model)
        )

    @classmethod
    def parse(cls, data: bytes) -> Self:
        try:
            # The version is read alone, since a later layout need not fit this one.
            if (version := msgspec.msgpack.decode(data, type=_TemplateVersion).version) != VERSION:
                raise BundleError(f"a template has format {version}", "upgrade facegate")
            packed = msgspec.msgpack.decode(data, type=_Packed)
            vectors = np.frombuffer(packed.vectors, _STORED).reshape(packed.faces, -1)
            model = np.frombuffer(packed.model, _STORED)
            adapted_model = (
                np.frombuffer(packed.adapted_model, _STORED) if packed.adapted_model else None
            )
        except (msgspec.DecodeError, ValueError) as error:
            raise BundleError(f"not a template ({error})", "enrol the person again") from None
        return cls(packed.bundle, packed.embedder, packed.enrolled, vectors, model, adapted_model)


def as_stored(values: Floats) -> Floats:
    """Rounded as storage rounds, so that a template scores the same before and after."""
    return values.astype(_STORED)
