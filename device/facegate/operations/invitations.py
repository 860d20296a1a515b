"""Inviting people to enrol at a door, and cancelling that. `enrolment_review` takes the answers."""

import secrets
from datetime import date
from typing import NamedTuple

from msgspec.structs import replace

from facegate import site_time
from facegate.operations import roles
from facegate.operations.operation import operation
from facegate.operations.people import consent_state
from facegate.records import Details, PeopleError, Person, Roster
from facegate.records.faces.invitation import Ending, Invitation, Mode
from facegate.records.person import new_id
from facegate.records.retention import DAY
from facegate.records.versions import require_current

CODE_DIGITS = 8
DEFAULT_DAYS, MAX_DAYS = 3, 30
ATTENDED_SECONDS = 180  # To pose, and for the face to reach the hub.
INSTRUCTIONS = (
    "At the door, they present their card and type the code, then #. To agree to their face being "
    "used they press 1, then #, and look at the camera."
)


class EnrolmentCode(NamedTuple):
    """A new invitation's code. `code` is not stored, and cannot be shown again."""

    person: Person
    code: str
    expires: float


@operation("invitations.issue", locked=False)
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


@operation("invitations.cancel", takes_away=True)
def cancel(roster: Roster, person_id: str, *, actor: str) -> Person:
    """It holds at once: a door that has yet to hear can gather a face, but it is refused."""
    roster.require_own(person := roster.require(person_id))
    if not (person.invitation and person.invitation.listed):
        enrolled = ", and is enrolled" * person.has_template
        raise PeopleError(f"{person.name} has no invitation to cancel{enrolled}")
    roster.vault.audit("invitation_cancelled", person=person_id, actor=actor)
    return end(roster, person, Ending.CANCELLED)


def end(roster: Roster, person: Person, ending: str, request: str | None = None) -> Person:
    """Inside a transaction that audits it."""
    assert person.invitation
    person = replace(person, invitation=person.invitation.ended(ending, request))
    roster.store.put(person)
    return person


def lapsed(roster: Roster, person: Person, invitation: Invitation) -> bool:
    """Whether a restore may have undone its ending, or its issuer could not issue it now."""
    if roster.site.restored_since(invitation.issued):
        return True
    if roles.holds_role(invitation.issuer):
        given = {"name": person.id, "allow_duplicate": invitation.allow_duplicate}
        try:
            roles.authorise(roster, invitation.issuer, "invitations.issue", given)
        except roles.ForbiddenError:
            return True
    return False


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
