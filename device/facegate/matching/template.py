"""What is kept of one enrolled person."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from facegate.arrays import Floats
from facegate.errors import BundleError
from facegate.matching.packed_template import VERSION, PackedTemplate

_STORED = np.dtype("<f2")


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
    # For each network that it lacks, the vector of one entry, which a second must bear out.
    pending: dict[str, bytes] = field(default_factory=dict, repr=False)
    offered: bytes = field(default=b"", repr=False)  # See `records.faces.moving`.

    @staticmethod
    def of(parts: Iterable["Template"]) -> "Template":
        """One template of several networks' parts, which come in the bundle's order."""
        first, *others = parts
        return replace(first, others=tuple(others))

    @property
    def networks(self) -> dict[str, "Template"]:
        """Each network's part alone, by its embedder."""
        first = replace(self, others=(), pending={}, offered=b"")
        return {part.embedder: part for part in (first, *self.others)}

    def split(self) -> tuple[Floats, Floats]:
        """The enrolled vectors, and the learnt ones."""
        return self.vectors[: self.enrolled], self.vectors[self.enrolled :]

    def to_bytes(self) -> bytes:
        """For `Verifier.template`. It is biometric data, and is not encrypted."""
        arrays = self.vectors, self.model, () if self.adapted_model is None else self.adapted_model
        vectors, model, adapted = (np.asarray(each, _STORED).tobytes() for each in arrays)
        head = self.bundle, self.embedder, self.enrolled, len(self.vectors)
        packed = PackedTemplate(VERSION, *head, vectors, model, adapted)
        others = tuple(part.to_bytes() for part in self.others)
        return packed.to_bytes(others=others, pending=self.pending, offered=self.offered)

    @classmethod
    def parse(cls, data: bytes) -> Self:
        packed = PackedTemplate.parse(data)
        try:
            vectors = np.frombuffer(packed.vectors, _STORED).reshape(packed.faces, -1)
            model = np.frombuffer(packed.model, _STORED)
            adapted_model = (
                np.frombuffer(packed.adapted_model, _STORED) if packed.adapted_model else None
            )
        except ValueError as error:
            raise BundleError(f"not a template ({error})", "enrol the person again") from None
        arrays, others = (vectors, model, adapted_model), tuple(map(Template.parse, packed.others))
        rest = *arrays, others, packed.pending, packed.offered
        return cls(packed.bundle, packed.embedder, packed.enrolled, *rest)


def as_stored(values: Floats) -> Floats:
    """Rounded as storage rounds, so that a template scores the same before and after."""
    return values.astype(_STORED)
