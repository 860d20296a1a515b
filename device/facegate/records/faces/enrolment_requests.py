"""Faces that doors have gathered for invitations, kept until their owner has judged them."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from facegate.records.store import about
from facegate.vault import Vault

TO_HUB = "hub"  # In place of a door's ID: this door's own request, which its hub is to judge.

_Word = Annotated[str, Meta(pattern=r"^[0-9a-z_]{0,64}\Z")]
_UNJUDGED = "unjudged"


class EnrolmentRequest(Struct, frozen=True, omit_defaults=True):
    """A door's answer to an invitation: samples of a face, or the `failure` that left it none."""

    id: _Word
    person: _Word
    invitation: _Word
    time: float
    code: _Word | None = None  # As it was typed: the door's proof that the member came.
    samples: Annotated[tuple[bytes, ...], Meta(max_length=16)] = ()
    bundle: Annotated[str, Meta(max_length=128)] = ""
    failure: _Word | None = None


class FiledRequest(Struct, frozen=True):
    """An enrolment request that is waiting in the vault.

    `door` is the ID of the door that it is from, `OWN_DOOR`, or `TO_HUB`.
    """

    request: EnrolmentRequest
    door: str
    keep_until: float
    verdict: str | None = None  # As `Invitation.ending`.

    @property
    def name(self) -> str:
        return f"{self.door}:{self.request.id}"

    def emptied(self, verdict: str | None = None) -> "FiledRequest":
        """The same without the face and the code."""
        return replace(self, request=replace(self.request, samples=(), code=None), verdict=verdict)


_decode = msgspec.msgpack.Decoder(FiledRequest).decode


class RequestStore:
    """Each is erased with its person. A damaged one counts as lost, and they enrol again."""

    def __init__(self, vault: Vault) -> None:
        self._records = vault.records("enrolment-request")

    def get(self, name: str) -> FiledRequest | None:
        data = self._records.readable(name)
        return None if data is None else _decode(data)

    def all(self) -> list[FiledRequest]:
        return [_decode(data) for _, data in self._records.items()]

    def about(self, person_id: str) -> list[FiledRequest]:
        return self._find(about(person_id))

    def of_door(self, door: str) -> list[FiledRequest]:
        return self._find(f"door:{door}")

    def unjudged(self) -> list[FiledRequest]:
        """Those that this machine is to judge, in the order in which they came."""
        return self._find(_UNJUDGED)

    def put(self, filed: FiledRequest) -> None:
        lookups = [about(filed.request.person), f"door:{filed.door}"]
        lookups += [_UNJUDGED] * (filed.verdict is None and filed.door != TO_HUB)
        self._records.put(filed.name, msgspec.msgpack.encode(filed), lookups)

    def delete(self, filed: FiledRequest) -> None:
        self._records.delete(filed.name)

    def expire(self, now: float) -> None:
        for filed in self.all():
            if filed.keep_until < now:
                self.delete(filed)

    def _find(self, lookup: str) -> list[FiledRequest]:
        names = sorted(self._records.names(lookup), key=self._records.revision)
        return list(filter(None, map(self.get, names)))
