"""Enrolling a face, comparing photos with it, and deleting it."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, NamedTuple

from facegate.formats.fields import Option
from facegate.operations.operation import operation
from facegate.operations.people import consent_state
from facegate.operations.roles import MANAGER, RECEPTION, Arguments, Limited
from facegate.records import Details, PeopleError, Person, Roster
from facegate.records.faces.enrolment_review import beyond_reception
from facegate.records.faces.invitation import Mode
from facegate.records.versions import require_current

if TYPE_CHECKING:
    from facegate.records.faces.enrolment import Capture, Photo

AllowDuplicate = Annotated[
    bool, Option("accept a face that looks like someone else's, such as a twin's; this is logged")
]


class Enrolled(NamedTuple):
    """The result of an enrolment.

    `samples` is how many were used. `left_out` says why each other photo was not.
    """

    person: Person
    samples: int
    left_out: list[str]


class Comparison(NamedTuple):
    """How photos compare with someone's enrolled face."""

    match: bool
    score: float
    threshold: float
    false_accept_rate: float


def _beyond_first_face(roster: Roster, given: Arguments) -> str | None:
    """What in this request needs a manager. Reception enrols only those who await a first face."""
    person = roster.find(given["name"])
    details = given.get("details") or {}
    if person is None or set(details) - {"consent"} or details.get("consent", True) is None:
        return "add or change people"
    return beyond_reception(roster, person, bool(given.get("allow_duplicate")))


FIRST_FACE = Limited(RECEPTION, MANAGER, _beyond_first_face)


@operation("faces.enrol", FIRST_FACE, locked=False)
def enrol(
    roster: Roster,
    name: str,
    source: "Capture | Sequence[Photo]",
    *,
    actor: str,
    mode: Mode = "new",
    details: Details | None = None,
    allow_duplicate: bool = False,
    seen: str | None = None,
    since: int | None = None,
    on_left_out: Callable[[str], None] = lambda why: None,
) -> Enrolled:
    """Enrol someone, by name or ID. Call `Roster.check_enrolment` before they pose.

    `since` is the roster's revision from before then: what is taken away after it stays away.
    """
    from facegate.records.faces.enrolment import Enroller, PhotoSamples, sample_photos

    since = roster.revision if since is None else since
    enroller = Enroller(roster)
    if isinstance(source, Sequence):
        taken = sample_photos(enroller.verifier, source, to_enrol=True)
    else:
        taken = PhotoSamples(enroller.samples_of(source))
    for why in (left_out := [str(error) for error in taken.skipped]):
        on_left_out(why)

    def still_wanted(person: Person | None) -> None:
        require_current(seen, person and consent_state(roster, person), "their consent or face")
        roster.refuse_undoing(since, person or name, details or {}, face=True)

    person = enroller.enrol(
        name,
        taken.samples,
        actor=actor,
        labels=taken.labels,
        mode=mode,
        details=details,
        allow_duplicate=allow_duplicate,
        check=still_wanted,
    )
    return Enrolled(person, len(taken.samples), left_out)


@operation("faces.compare", MANAGER, locked=False)
def compare(
    roster: Roster,
    person_id: str,
    photos: "Sequence[Photo]",
    *,
    actor: str,
    false_accept_rate: float | None = None,
    on_left_out: Callable[[str], None] = lambda why: None,
) -> Comparison:
    """Whether photos show this person. There is no spoof check."""
    from facegate.matching.verifier import Verifier
    from facegate.records.faces.enrolment import sample_photos

    if (stored := roster.template(person_id)) is None:
        name = roster.require(person_id).name
        raise PeopleError(f"{name} has no face enrolled, or it has expired", "enrol them")
    verifier = Verifier(roster.bundles.current(), false_accept_rate=false_accept_rate)
    taken = sample_photos(verifier, photos, to_enrol=False)
    for error in taken.skipped:
        on_left_out(str(error))
    match = verifier.match(taken.samples, verifier.template(stored), liveness=False)
    roster.vault.log.append(
        "photos_compared", person=person_id, actor=actor, match=match.accepted, score=match.score
    )
    return Comparison(match.accepted, match.score, verifier.threshold, verifier.false_accept_rate)


@operation("faces.delete", MANAGER, says="Their face is deleted.", takes_away=True)
def delete(roster: Roster, person_id: str, *, actor: str) -> None:
    """Delete a person's face, and keep the rest of their record."""
    roster.require_own(roster.require(person_id))
    roster.delete_template(person_id, actor=actor)
