"""Inviting people to enrol at a door, by a code or at once, and saying how each invitation stands.

`records.faces.enrolment_review` judges the faces that doors then gather.
"""

import secrets
from datetime import date
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from facegate import site_time
from facegate.access.commands import Enrol
from facegate.access.prompts import guidance
from facegate.access.reasons import Denial, explain
from facegate.errors import FacegateError, Refusal
from facegate.fleet import FleetError
from facegate.fleet.hub.registry import Registry
from facegate.formats.moments import show_moment
from facegate.operations.access import AccessCheck
from facegate.operations.faces import FIRST_FACE
from facegate.operations.operation import operation
from facegate.operations.paired_doors import send
from facegate.operations.people import consent_state
from facegate.operations.roles import RECEPTION
from facegate.operations.site_doors import find_door, site_doors
from facegate.records import Details, PeopleError, Person, Roster
from facegate.records.faces.enrolment_review import end_invitation, lapsed
from facegate.records.faces.invitation import (
    ATTENDED_SECONDS,
    DELIVERY_SECONDS,
    Ending,
    Invitation,
    Mode,
)
from facegate.records.person import new_id
from facegate.records.retention import DAY
from facegate.records.versions import require_current

State = Literal["waiting", "posing", "enrolled", "ended"]

CODE_DIGITS = 8
DEFAULT_DAYS, MAX_DAYS = 3, 30
INSTRUCTIONS = (
    "At the door, they present their card and type the code, then #. To agree to their face being "
    "used they press 1, then #, and look at the camera."
)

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


class EnrolmentCode(NamedTuple):
    """A new invitation's code. `code` is not stored, and cannot be shown again."""

    person: Person
    code: str
    expires: float


@operation("invitations.issue", FIRST_FACE, locked=False)
def issue(
    roster: Roster,
    name: str,
    *,
    actor: str,
    expires: float | None = None,
    allow_duplicate: bool = False,
    seen: str | None = None,
) -> EnrolmentCode:
    """Give someone, by name or ID, a one-time code in place of any earlier invitation."""
    roster.site.date_restore()
    now = site_time.now()
    expires = now + DEFAULT_DAYS * DAY if expires is None else expires
    if not now < expires <= now + MAX_DAYS * DAY:
        raise PeopleError(f"a code expires within the next {MAX_DAYS} days", "choose another time")
    code = f"{secrets.randbelow(10**CODE_DIGITS):0{CODE_DIGITS}}"
    code_hash = roster.pins.hash(code)
    with roster.vault.transaction():
        person = _invitable(roster, name, seen)
        if roster.has_usable_template(person):
            raise PeopleError(f"{person.name} is already enrolled", "delete their face first")
        if person.face_exempt:
            raise PeopleError(f"{person.name} comes in without a face", "end the exemption first")
        if not person.cards:
            raise PeopleError(f"{person.name} has no card to enrol with", "give them one first")
        invitation = Invitation(
            id=new_id(),
            issuer=actor,
            issued=now,
            expires=expires,
            code_hash=code_hash,
            allow_duplicate=allow_duplicate,
        )
        return EnrolmentCode(_store(roster, person, invitation), code, expires)


def invite_to_door(
    roster: Roster,
    name: str,
    door_id: str,
    *,
    actor: str,
    mode: Mode,
    consent: date | None,
    allow_duplicate: bool,
    seen: str | None,
) -> Invitation:
    """Store the invitation of an enrolment that a manager is about to start."""
    roster.site.date_restore()
    now = site_time.now()
    details: Details = {"consent": consent} if consent else {}
    with roster.vault.transaction():
        person = _invitable(roster, name, seen)
        roster.check_enrolment(person.id, mode, details)
        invitation = Invitation(
            id=new_id(),
            issuer=actor,
            issued=now,
            expires=now + ATTENDED_SECONDS,
            door=door_id,
            mode=mode,
            consent=consent,
            allow_duplicate=allow_duplicate,
        )
        _store(roster, person, invitation)
    return invitation


@operation(
    "invitations.cancel",
    RECEPTION,
    says="Cancelled. {person.name}'s invitation enrols nobody.",
    takes_away=True,
)
def cancel(roster: Roster, person_id: str, *, actor: str) -> Person:
    """Cancel someone's code, or an enrolment under way.

    It holds at once: a face from a door that has yet to hear is refused.
    """
    roster.require_own(person := roster.require(person_id))
    if not (person.invitation and person.invitation.listed):
        enrolled = ", and is enrolled" * person.has_template
        raise PeopleError(f"{person.name} has no invitation to cancel{enrolled}")
    roster.vault.audit("invitation_cancelled", person=person_id, actor=actor)
    return end_invitation(roster, person, Ending.CANCELLED)


@operation("invitations.start", FIRST_FACE, locked=False)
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
        invitation = invite_to_door(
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
        order = Enrol(person.id, invitation.id, actor=actor)
        send(roster, [chosen.id], order)[0].require()
    except FacegateError:
        _take_back(roster, person.id, invitation, earlier)
        raise
    return roster.require(person.id)


def status(roster: Roster, person: Person) -> InvitationStatus | None:
    """How their invitation stands. None if they have had none, or are another machine's."""
    if (invitation := person.invitation) is None or person.owner:
        return None
    door = Registry(roster).get(invitation.door) if invitation.door else None
    reason, now = invitation.ending, site_time.now()
    if reason is None and lapsed(roster, person, invitation):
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
    """The invitations that are open, or have ended without a face and not been cancelled."""
    found = filter(None, (status(roster, person) for person in roster.store.invited()))
    return sorted(found, key=lambda each: each.expires)


def caveats(roster: Roster, person: Person) -> list[str]:
    """Where this person's code does not work yet."""
    doors = [d for d in AccessCheck(roster).of(person).doors if d.reason != Denial.WRONG_DOOR]
    outdated = {door.name for door in Registry(roster).paired() if door.outdated}
    notes = ["no door admits their groups, so none takes the code"] * (not doors)
    for door in doors:
        if door.door in outdated:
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
    """Undo an invitation that its door did not start. An earlier code works again."""
    with roster.vault.transaction():
        person = roster.get(person_id)
        now = person.invitation if person else None
        if person and now and now.is_open(failed.id):
            code = earlier if earlier and earlier.code_hash else None
            roster.store.put(replace(person, invitation=code or now.ended(Ending.NOT_STARTED)))


def _invitable(roster: Roster, name: str, seen: str | None) -> Person:
    roster.require_own(person := roster.named(name))
    require_current(seen, consent_state(roster, person), "their consent or face")
    if person.suspended:
        raise PeopleError(f"{person.name} is suspended", "lift that first")
    if person.courier or person.application or person.visit_over(site_time.now()):
        raise PeopleError(f"{person.name} cannot use a door with their face")
    if roster.bundles.current_id is None:
        raise PeopleError("no bundle is installed", "install one first")
    return person


def _store(roster: Roster, person: Person, invitation: Invitation) -> Person:
    roster.store.put(replace(person, invitation=replace(invitation, enrolled=person.enrolled)))
    roster.vault.audit(
        "invited", person=person.id, actor=invitation.issuer, by_code=invitation.door is None
    )
    return roster.require(person.id)
