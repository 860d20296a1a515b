"""Starting an enrolment at a paired door's camera, and saying how any invitation stands."""

from datetime import date
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from facegate import site_time
from facegate.access.prompts import guidance
from facegate.access.reasons import Denial, explain
from facegate.errors import FacegateError, Refusal
from facegate.fleet import FleetError
from facegate.fleet.hub.registry import Registry
from facegate.fleet.protocol.commands import Enrol
from facegate.formats.moments import show_moment
from facegate.operations import control, invitations
from facegate.operations.access import AccessCheck
from facegate.operations.operation import operation
from facegate.operations.site_doors import find_door, site_doors
from facegate.records import Person, Roster
from facegate.records.faces.invitation import DELIVERY_SECONDS, Ending, Invitation, Mode

State = Literal["waiting", "posing", "enrolled", "ended"]

_ENDINGS: dict[str, str] = {
    Ending.CANCELLED: "it was cancelled",
    Ending.SUSPENDED: "it ended when they were suspended",
    Ending.CARD_REVOKED: "it ended when a card of theirs was revoked",
    Ending.FACE_WITHDRAWN: "it ended when their consent was withdrawn, or their face deleted",
    Ending.SUPERSEDED: "they were enrolled in another way",
    Ending.LAPSED: "it is from before a restore, or whoever issued it no longer may",
    Ending.EXPIRED: "it has expired",
    Ending.NOT_STARTED: "the door did not start it",
    Ending.DUPLICATE_FACE: "that face is already enrolled as someone else, whom the log names",
    Ending.BUNDLE_CHANGED: "the door has another bundle than the hub: try again once it has synced",
    Ending.CONSENT_NEEDED: "this site keeps no face without consent",
    Denial.INTERRUPTED: "someone used the door meanwhile",
}
_AT_THE_DOOR = {*Denial, *Refusal}


class InvitationStatus(Struct, frozen=True):
    """How someone's latest invitation to enrol stands.

    `door` is where a manager started it, and None for a code. `reason` says why it has `ended`.
    `message` is for people to read. `enrolled` does not mean that every door has their face yet.
    """

    person: str
    name: str
    state: State
    message: str
    reason: str | None
    door: str | None
    issuer: str
    expires: float


@operation("invitations.start", locked=False)
def start(
    roster: Roster,
    name: str,
    door: str,
    *,
    actor: str,
    mode: Mode = "new",
    consent: date | None = None,
    allow_duplicate: bool = False,
    seen: str | None = None,
) -> Person:
    """Have a paired door enrol whoever is at its camera. It returns once the door has begun."""
    with roster.vault.transaction():
        registry, chosen = Registry(roster), find_door(site_doors(roster), door).paired
        if chosen is None:
            raise FleetError("that door is this machine's own", "enrol at its camera directly")
        if chosen.cloned:
            raise FleetError(f"two machines answer as {chosen.name}", "pair each again")
        if registry.on_hold(registry.paired()):
            raise FleetError("this hub is on hold", "`facegate fleet status` says why")
        earlier = (person := roster.named(name)).invitation
        if (now := status(roster, person)) and now.state == "posing":
            raise FleetError(f"they are being enrolled at {now.door}", "wait, or cancel that")
        invitation = invitations.invite_to_door(
            roster,
            person.id,
            chosen.id,
            actor=actor,
            mode=mode,
            consent=consent,
            allow_duplicate=allow_duplicate,
            seen=seen,
        )
    try:
        order = Enrol(person.id, invitation.id)
        control.command(roster, chosen.id, "enrol", order, actor).require()
    except FacegateError:
        _take_back(roster, person.id, invitation, earlier)
        raise
    return roster.require(person.id)


def status(roster: Roster, person: Person) -> InvitationStatus | None:
    """None if they have never been invited, or are another machine's to invite."""
    if (invitation := person.invitation) is None or person.owner:
        return None
    door = Registry(roster).get(invitation.door) if invitation.door else None
    reason, now = invitation.ending, site_time.now()
    if reason is None and invitations.lapsed(roster, person, invitation):
        reason = Ending.LAPSED
    elif reason is None and now >= invitation.expires:
        reason = Ending.EXPIRED
    state: State
    if reason == Ending.ENROLLED:
        state, message, reason = "enrolled", "their face is enrolled", None
    elif reason:
        state, message = "ended", _ENDINGS.get(reason, "the door's samples could not be used")
        if reason in _AT_THE_DOOR and reason not in _ENDINGS:
            message = explain(reason)
        if _may_yet_arrive(roster, invitation, now) and reason == Ending.EXPIRED:
            message += ", but a face that an offline door took in time can still arrive"
    elif door:
        posing = door.health.state.enrolment if door.health.state else None
        asked = posing[1] if posing and posing[0] == invitation.id else None
        state, message = "posing", _asking(asked)
    else:
        state, message = "waiting", f"their code works until {show_moment(invitation.expires)}"
    return InvitationStatus(
        person.id,
        person.name,
        state,
        message,
        reason,
        door.name if door else None,
        invitation.issuer,
        invitation.expires,
    )


def listing(roster: Roster) -> list[InvitationStatus]:
    """Those that are open, or have ended without a face and not been cancelled."""
    found = filter(None, (status(roster, person) for person in roster.store.invited()))
    return sorted(found, key=lambda each: each.expires)


def caveats(roster: Roster, person: Person) -> list[str]:
    """Where this person's code does not work yet."""
    doors = [d for d in AccessCheck(roster).of(person).doors if d.reason != Denial.WRONG_DOOR]
    released = {door.name for door in Registry(roster).paired() if not door.takes_commands}
    notes = ["no door admits their groups, so none takes the code"] * (not doors)
    for door in doors:
        if door.door in released:
            notes.append(f"{door.door} takes no codes until it is upgraded")
        elif door.pending:
            notes.append(f"{door.door} has yet to hear of the code")
    return notes


def _asking(prompt: str | None) -> str:
    try:
        return f"the door says: {guidance(prompt)}" if prompt else "waiting for the door"
    except ValueError:  # A newer door's.
        return "the door is guiding them"


def _may_yet_arrive(roster: Roster, invitation: Invitation, now: float) -> bool:
    recent = invitation.code_hash and now < invitation.expires + DELIVERY_SECONDS
    return bool(recent and Registry(roster).paired())


def _take_back(
    roster: Roster, person_id: str, failed: Invitation, earlier: Invitation | None
) -> None:
    """A door that began all the same has its face refused. An earlier code still works."""
    with roster.vault.transaction():
        person = roster.get(person_id)
        now = person.invitation if person else None
        if person and now and now.id == failed.id and not now.ending:
            code = earlier if earlier and earlier.code_hash else None
            roster.store.put(replace(person, invitation=code or now.ended(Ending.NOT_STARTED)))
