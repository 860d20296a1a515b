"""The faces that doors gather for invitations, kept until the person's owner has judged them.

A door files a request for each face. If the person is a hub's, the request goes with every report
until a header brings its verdict. `enrolment_review` gives the verdicts. A request is erased with
its person. A damaged one counts as lost, and they enrol again.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from facegate.access.commands import OWN_DOOR
from facegate.access.messages import SubmitEnrolment
from facegate.records.faces.invitation import ATTENDED_SECONDS, DELIVERY_SECONDS
from facegate.records.person import Person, new_id
from facegate.records.roster import Roster
from facegate.records.store import about
from facegate.records.table import Restore, Table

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

    def keys(self) -> Iterator[str]:
        yield from (about(self.request.person), f"door:{self.door}")
        if self.verdict is None and self.door != TO_HUB:
            yield _UNJUDGED


REQUESTS = Table("enrolment-request", FiledRequest, Restore.BACKUP, keys=FiledRequest.keys)


def save(roster: Roster, filed: FiledRequest) -> None:
    REQUESTS(roster).put(filed.name, filed)


def of_person(roster: Roster, person_id: str) -> list[FiledRequest]:
    return _find(roster, about(person_id))


def unjudged(roster: Roster) -> list[FiledRequest]:
    """Those that this machine is to judge, in the order in which they came."""
    return _find(roster, _UNJUDGED)


def expire(roster: Roster, now: float) -> None:
    for name, filed in list(REQUESTS(roster).items()):
        if filed.keep_until < now:
            REQUESTS(roster).delete(name)


def file_request(roster: Roster, order: SubmitEnrolment) -> FiledRequest | None:
    """Save a face that this door gathered. None if the code was withdrawn while they posed."""
    face = order.face
    request = EnrolmentRequest(
        new_id(),
        order.person,
        order.invitation,
        order.time,
        order.code,
        face.samples,
        face.bundle,
        face.reason,
    )
    with roster.vault.transaction():
        filed = FiledRequest(request, TO_HUB, order.time + ATTENDED_SECONDS)
        if order.code is not None:
            person = roster.get(order.person)
            invitation = person.invitation if person else None
            if not (person and invitation and invitation.is_open(order.invitation)):
                return None
            judge = TO_HUB if person.owner else OWN_DOOR
            filed = FiledRequest(request, judge, invitation.expires + DELIVERY_SECONDS)
        save(roster, filed)
    return filed


def follow_up(roster: Roster, filed: FiledRequest) -> tuple[FiledRequest | None, Person | None]:
    """A request and its person as they now stand, both read at one moment."""
    with roster.vault.snapshot():
        return REQUESTS(roster).readable(filed.name), roster.get(filed.request.person)


def for_hub(roster: Roster) -> list[FiledRequest]:
    """This door's requests that its hub has yet to judge."""
    return [filed for filed in _find(roster, f"door:{TO_HUB}") if filed.verdict is None]


def take_verdicts(roster: Roster, verdicts: Mapping[str, str]) -> None:
    """At a door, delete each face that the hub has judged, or whose invitation has ended."""
    for filed in for_hub(roster):
        request = filed.request
        person = roster.store.readable(request.person)
        invitation = person.invitation if person else None
        ended = invitation and invitation.id == request.invitation and invitation.ending
        if request.id in verdicts or (ended and request.samples):
            save(roster, filed.emptied(verdicts.get(request.id)))


def take_reported(
    roster: Roster, door: str, requests: Sequence[EnrolmentRequest], now: float
) -> list[FiledRequest]:
    """At a hub, drop a door's requests that its newest report no longer lists.

    Returns those in the report that are new, for the caller to `save`.
    """
    new = {request.id: request for request in requests}
    for filed in _find(roster, f"door:{door}"):
        if new.pop(filed.request.id, None) is None:
            REQUESTS(roster).delete(filed.name)
    return [FiledRequest(request, door, now + DELIVERY_SECONDS) for request in new.values()]


def verdicts(roster: Roster) -> dict[str, dict[str, str]]:
    """A hub's verdicts, by door and then by request."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for filed in REQUESTS(roster).values():
        if filed.verdict is not None:
            found[filed.door][filed.request.id] = filed.verdict
    return found


def _find(roster: Roster, key: str) -> list[FiledRequest]:
    stored = REQUESTS(roster)
    names = sorted(stored.names(key), key=stored.records.revision)
    return list(filter(None, map(stored.readable, names)))
