"""The people whom a kiosk application enrols for itself.

Each has `Person.application` set, so no door opens for them and no other application can check
them. Their name and external ID carry the application's name, so that they can be taken for nobody
on the roster, by an administrator or by an import. Unlike other external IDs, theirs are exact.
"""

from contextlib import suppress
from typing import TYPE_CHECKING

from facegate.errors import FacegateError
from facegate.formats.dates import today
from facegate.operations.auth import kiosk
from facegate.operations.operation import operation
from facegate.records import Details, PeopleError, Person, Roster
from facegate.records.credentials import CredentialError
from facegate.records.person import clean_name, new_id

if TYPE_CHECKING:
    from facegate.records.faces.enrolment import Capture

_ASK = "ask an administrator"


class EnrolmentRefused(FacegateError):
    """A kiosk application may not make this enrolment.

    `reason` is for programs. The message names nobody, so the public may see it.
    """

    def __init__(self, reason: str, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.args = (reason, cause, remedy)  # What pickle passes to this constructor.
        self.reason = reason


def find(roster: Roster, application: str, user: str) -> Person | None:
    """An application's own user, by the application's ID for them."""
    person = roster.by_external_id(f"{application}:{user}")
    if person is None:
        with suppress(PeopleError):  # Release 0.2.0 tidied an ID's spaces and accents.
            tidied = roster.by_external_id(f"{application}:{clean_name(user)}")
            person = tidied if tidied and tidied.added_by is None else None
    return person if person and person.application == application else None


def own_name(person: Person) -> str:
    """Their name as their application gave it. Anyone else's is unchanged."""
    return (
        person.name.removesuffix(f" ({person.application})") if person.application else person.name
    )


def prepare(roster: Roster, application: str, user: str, name: str, *, replacing: bool) -> Details:
    """The details that an enrolment would give the user, or an error. Nothing is stored."""
    if not kiosk.may_enrol(roster, application):
        raise CredentialError(
            "this token may not enrol", "make one with `facegate kiosk add --enrol`"
        )
    person = find(roster, application, user)
    if person and person.suspended:
        raise EnrolmentRefused("suspended", "access is suspended", _ASK)
    if person and roster.revocations.of(person.id).consent_withdrawn:
        raise EnrolmentRefused("consent_withdrawn", "consent has been withdrawn", _ASK)
    if person and roster.template(person.id) and not replacing:
        raise EnrolmentRefused("already_enrolled", "a face is already enrolled for this user")
    clean_name(user, "user")
    name, external_id = f"{clean_name(name)} ({application})", f"{application}:{user}"
    holders = [*roster.namesakes(clean_name(name)), roster.by_external_id(external_id)]
    if any(holder and holder.application != application for holder in holders):
        raise EnrolmentRefused("not_its_user", "this name or ID belongs to someone else", _ASK)
    return {"name": name, "external_id": external_id, "consent": today()}


@operation("kiosk.enrol", locked=False)
def enrol(
    roster: Roster,
    application: str,
    user: str,
    name: str,
    capture: "Capture",
    *,
    actor: str,
    replacing: bool = False,
) -> Person:
    """Enrol an application's user, with today as the date of their consent."""
    from facegate.records.faces.enrolment import DuplicateFaceError, Enroller

    enroller = Enroller(roster)
    samples = enroller.samples_of(capture)
    enroller.read_everyone()
    with roster.vault.transaction():
        details = prepare(roster, application, user, name, replacing=replacing)
        person = find(roster, application, user) or roster.add(
            details, actor=actor, blank=Person(new_id(), "", application=application)
        )
        try:
            return enroller.enrol(person.id, samples, actor=actor, mode="replace", details=details)
        except DuplicateFaceError:
            cause = "this face is already enrolled here"
            raise EnrolmentRefused("duplicate_face", cause, _ASK) from None
