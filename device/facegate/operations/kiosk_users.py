"""The people whom a kiosk application enrols for itself.

Each has `Person.application` set, so no door opens for them and no other application can check
them. Their name and external ID carry the application's name, so that they can be taken for nobody
on the roster, by an administrator or by an import.
"""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from facegate.errors import FacegateError
from facegate.formats.dates import today
from facegate.operations.auth import kiosk
from facegate.operations.operation import operation
from facegate.records import Details, Person, Roster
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
    person = roster.by_external_id(_external_id(application, user))
    return person if person and person.application == application else None


def own_name(person: Person) -> str:
    """Their name as their application gave it. Anyone else's is unchanged."""
    return (
        person.name.removesuffix(f" ({person.application})") if person.application else person.name
    )


def prepare(roster: Roster, application: str, user: str, name: str, *, replacing: bool) -> Person:
    """The user's record as an enrolment would leave it, or an error. Nothing is stored."""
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
    blank = Person(new_id(), "", application=application)
    after = roster.with_details(person or blank, _details(application, user, name))
    namesakes = [
        other for other in roster.namesakes(after.name) if other.application != application
    ]
    if namesakes or (person is None and roster.by_external_id(after.external_id or "")):
        raise EnrolmentRefused("not_its_user", "this name or ID belongs to someone else", _ASK)
    return after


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
        person = prepare(roster, application, user, name, replacing=replacing)
        if roster.get(person.id) is None:
            roster.store.put(replace(person, consent=None))
            roster.vault.audit("person_added", person=person.id, actor=actor)
        details = _details(application, user, name)
        try:
            return enroller.enrol(person.id, samples, actor=actor, mode="replace", details=details)
        except DuplicateFaceError:
            cause = "this face is already enrolled here"
            raise EnrolmentRefused("duplicate_face", cause, _ASK) from None


def _details(application: str, user: str, name: str) -> Details:
    return {
        "name": f"{clean_name(name)} ({application})",
        "external_id": _external_id(application, clean_name(user, "user")),
        "consent": today(),
    }


def _external_id(application: str, user: str) -> str:
    return f"{application}:{user}"
