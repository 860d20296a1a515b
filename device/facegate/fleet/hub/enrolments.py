"""The faces that doors send to their hub, filed for `admin.enrolment_review`, and its verdicts."""

from collections import defaultdict
from collections.abc import Sequence

from facegate.fleet.hub.registry import Registry
from facegate.fleet.protocol.stored import PairedDoor
from facegate.records import Roster
from facegate.records.faces.enrolment_requests import EnrolmentRequest, FiledRequest, RequestStore
from facegate.records.faces.invitation import DELIVERY_SECONDS


def file_requests(
    roster: Roster, door: PairedDoor, requests: Sequence[EnrolmentRequest], now: float
) -> None:
    """Hold just what the door's newest report lists: it drops each once it has the verdict.

    A hub on hold may have forgotten a cancellation, so it leaves new ones with the door.
    """
    store, registry = RequestStore(roster.vault), Registry(roster)
    new = {request.id: request for request in requests}
    for filed in store.of_door(door.id):
        if new.pop(filed.request.id, None) is None:
            store.delete(filed)
    if new and not registry.on_hold([door, *registry.paired()]):
        for request in new.values():
            store.put(FiledRequest(request, door.id, now + DELIVERY_SECONDS))


def verdicts(roster: Roster) -> dict[str, dict[str, str]]:
    """By door, and then by request."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for filed in RequestStore(roster.vault).all():
        if filed.verdict is not None:
            found[filed.door][filed.request.id] = filed.verdict
    return found
