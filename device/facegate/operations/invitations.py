"""Inviting people to enrol at a door, by a code or at once, and saying how each invitation stands.

`records.faces.enrolment_review` judges the faces that doors then gather.
"""

import secrets
import textwrap
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any, Literal, NamedTuple, TextIO

from msgspec import Struct
from msgspec.structs import replace

from facegate import site_time
from facegate.access.commands import Enrol
from facegate.access.prompts import guidance
from facegate.access.reasons import Denial, explain
from facegate.access.rules import LONG_CODE_DIGITS
from facegate.errors import FacegateError, Refusal
from facegate.fleet import FleetError
from facegate.fleet.hub.registry import Registry
from facegate.formats.csv_io import write_table
from facegate.formats.moments import show_moment
from facegate.operations.access import AccessCheck
from facegate.operations.faces import FIRST_FACE
from facegate.operations.operation import operation
from facegate.operations.paired_doors import send
from facegate.operations.people import consent_state
from facegate.operations.roles import RECEPTION
from facegate.operations.site_doors import find_door, site_doors
from facegate.records import PeopleError, Person, Roster
from facegate.records.faces.enrolment_review import beyond_reception, end_invitation, lapsed
from facegate.records.faces.invitation import (
    ATTENDED_SECONDS,
    DELIVERY_SECONDS,
    Ending,
    Invitation,
    Mode,
)
from facegate.records.person import Kind, fold, new_id
from facegate.records.pins import hashed
from facegate.records.retention import DAY
from facegate.records.versions import require_current

State = Literal["waiting", "posing", "enrolled", "ended"]

CODE_DIGITS = 8
DEFAULT_DAYS, MAX_DAYS = 3, 30
INSTRUCTIONS = (
    "At the door, they present their card if they have one, and type the code, then #. To agree to "
    "their face being used they press 1, then #, and look at the camera."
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

    @property
    def shown(self) -> str:
        """A long code is in fours, which is easier to type, and which no spreadsheet rounds."""
        return " ".join(textwrap.wrap(self.code, 4)) if len(self.code) > CODE_DIGITS else self.code


class Batch(NamedTuple):
    """The codes that were made together, and who was left out, with why."""

    codes: list[EnrolmentCode]
    left_out: list[tuple[Person, str]]

    def write_csv(self, stream: TextIO) -> None:
        """One row for each person, for a mail merge."""
        header = "name", "external_id", "code", "expires", "needs_card", "left_out"
        rows = []
        for each in self.codes:
            person, until = each.person, show_moment(each.expires)
            card = "yes" if person.cards else "no"
            rows.append((person.name, person.external_id, each.shown, until, card, ""))
        rows += [(p.name, p.external_id, "", "", "", why) for p, why in self.left_out]
        write_table(stream, header, rows)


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
    expires, has_card = _expiry(roster, expires), bool(roster.named(name).cards)
    code = _new_code(CODE_DIGITS if has_card else LONG_CODE_DIGITS)
    code_hash = hashed(code, roster.pins.own_key())
    with roster.vault.transaction():
        person = _invitable(roster, roster.named(name), seen)
        _require_first_face(roster, person)
        terms = {"code_hash": code_hash, "alone": not has_card, "allow_duplicate": allow_duplicate}
        return EnrolmentCode(_invite(roster, person, actor, expires, **terms), code, expires)


@operation("invitations.issue_many", RECEPTION, locked=False)
def issue_many(
    roster: Roster,
    names: Sequence[str] | None = None,
    *,
    actor: str,
    group: str | None = None,
    expires: float | None = None,
    renew: bool = False,
    since: int | None = None,
) -> Batch:
    """Give a long code to each of these people, or else to each member who has no face.

    It undoes no withdrawal or deletion. Without `renew`, it replaces no code that still works.
    A form gives `since`, the roster's revision that it showed: later invitations stay as they are.
    """
    until, key = _expiry(roster, expires), roster.pins.own_key()
    if names is None:
        members = (p for p in roster.all() if p.kind is Kind.MEMBER and p.owner is None)
        chosen = [p for p in members if not (p.has_template or p.face_exempt)]
    else:
        chosen = list(map(roster.named, names))
    codes = {
        person.id: _new_code(LONG_CODE_DIGITS)
        for person in chosen
        if group is None or fold(group) in person.groups
    }
    hashes = {person_id: hashed(code, key) for person_id, code in codes.items()}

    def invite() -> Batch:
        batch = Batch([], [])
        for person in filter(None, map(roster.get, codes)):
            try:
                _require_first_face(roster, _invitable(roster, person, None))
                if beyond_reception(roster, person, False):
                    raise PeopleError("they have had a face, or have withdrawn consent")
                if not renew and (now := status(roster, person)) and now.state != "ended":
                    raise PeopleError("their earlier invitation still works")
                changed = since is not None and roster.store.revision_of(person.id) > since
                if changed and person.invitation:
                    raise PeopleError("their record has changed meanwhile, so reload the page")
            except PeopleError as error:
                batch.left_out.append((person, error.cause))
            else:
                terms = {"code_hash": hashes[person.id], "alone": not person.cards}
                invited = _invite(roster, person, actor, until, **terms)
                batch.codes.append(EnrolmentCode(invited, codes[person.id], until))
        return batch

    if not codes:
        raise PeopleError("nobody there is waiting to enrol", "add them first, or check the group")
    return roster.vault.run_long(invite)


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
        earlier = (person := _invitable(roster, roster.named(name), seen)).invitation
        if (now := status(roster, person)) and now.state == "posing":
            raise FleetError(f"they are being enrolled at {now.door}", "wait, or cancel that")
        roster.check_enrolment(person.id, mode, {"consent": consent} if consent else {})
        expires = _expiry(roster, site_time.now() + ATTENDED_SECONDS)
        terms = {"mode": mode, "consent": consent, "allow_duplicate": allow_duplicate}
        invitation = _invite(roster, person, actor, expires, door=chosen.id, **terms).invitation
    assert invitation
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
        recent = invitation.code_hash and now < invitation.expires + DELIVERY_SECONDS
        if reason == Ending.EXPIRED and recent and Registry(roster).paired():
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


def listing(roster: Roster, ids: Iterable[str]) -> list[InvitationStatus]:
    """How these people's invitations stand. `PersonStore.invited` gives the IDs worth listing."""
    people = filter(None, map(roster.store.readable, ids))
    return list(filter(None, (status(roster, person) for person in people)))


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


def _expiry(roster: Roster, asked: float | None) -> float:
    roster.site.date_restore()
    now = site_time.now()
    if asked is not None and not now < asked <= now + MAX_DAYS * DAY:
        raise PeopleError(f"a code expires within the next {MAX_DAYS} days", "choose another time")
    return asked or now + DEFAULT_DAYS * DAY


def _new_code(digits: int) -> str:
    return f"{secrets.randbelow(10**digits):0{digits}}"


def _require_first_face(roster: Roster, person: Person) -> None:
    if roster.has_usable_template(person):
        raise PeopleError(f"{person.name} is already enrolled", "delete their face first")
    if person.face_exempt:
        raise PeopleError(f"{person.name} comes in without a face", "end the exemption first")


def _invitable(roster: Roster, person: Person, seen: str | None) -> Person:
    roster.require_own(person)
    require_current(seen, consent_state(roster, person), "their consent or face")
    if person.suspended:
        raise PeopleError(f"{person.name} is suspended", "lift that first")
    if person.courier or person.application or person.visit_over(site_time.now()):
        raise PeopleError(f"{person.name} cannot use a door with their face")
    if roster.bundles.current_id is None:
        raise PeopleError("no bundle is installed", "install one first")
    return person


def _invite(roster: Roster, person: Person, actor: str, expires: float, **terms: Any) -> Person:
    """Store a new invitation. `terms` are its other fields."""
    terms |= {"issued": site_time.now(), "expires": expires, "enrolled": person.enrolled}
    invitation = Invitation(id=new_id(), issuer=actor, **terms)
    roster.store.put(replace(person, invitation=invitation))
    roster.vault.audit("invited", person=person.id, actor=actor, by_code=invitation.door is None)
    return roster.require(person.id)
