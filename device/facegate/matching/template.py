"""What is kept of one enrolled person."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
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
    others: tuple[bytes, ...] = ()


@dataclass(frozen=True, eq=False)
class Template:
    """One person's faces, as the network that decides on them sees them. `others` holds the same
    for each further network. The vectors are from before the projection, so a retrained bundle can
    remake the model."""

    bundle: str
    embedder: str
    enrolled: int  # The first this many vectors are from enrolment. Later matches added the rest.
    vectors: Floats = field(repr=False)  # (faces, d)
    model: Floats = field(repr=False)  # The rule's, of the enrolled vectors alone.
    adapted_model: Floats | None = field(default=None, repr=False)  # Of all, if there are more.
    others: tuple["Template", ...] = ()

    @staticmethod
    def of(parts: Iterable["Template"]) -> "Template":
        """One template of several networks' parts, which come in the bundle's order."""
        first, *others = parts
        return replace(first, others=tuple(others))

    @property
    def networks(self) -> dict[str, "Template"]:
        """Each network's part alone, by its embedder."""
        return {part.embedder: part for part in (replace(self, others=()), *self.others)}

    def split(self) -> tuple[Floats, Floats]:
        """The enrolled vectors, and the learnt ones."""
        return self.vectors[: self.enrolled], self.vectors[self.enrolled :]

    def to_bytes(self) -> bytes:
        """For `Verifier.template`. It is biometric data, and is not encrypted."""
        arrays = self.vectors, self.model, () if self.adapted_model is None else self.adapted_model
        vectors, model, adapted_model = (np.asarray(each, _STORED).tobytes() for each in arrays)
        counts = self.enrolled, len(self.vectors)
        others = tuple(part.to_bytes() for part in self.others)
        packed = _Packed(
            VERSION, self.bundle, self.embedder, *counts, vectors, model, adapted_model, others
        )
        return msgspec.msgpack.encode(packed)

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
        rest = vectors, model, adapted_model, tuple(map(Template.parse, packed.others))
        return cls(packed.bundle, packed.embedder, packed.enrolled, *rest)


def as_stored(values: Floats) -> Floats:
    """Rounded as storage rounds, so that a template scores the same before and after."""
    return values.astype(_STORED)
