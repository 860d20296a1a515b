"""From faces to stored templates, with the check that nobody is enrolled twice."""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypeAlias

from facegate.errors import FaceError, Refusal, Remedy
from facegate.matching.sample import Sample
from facegate.matching.template import Template
from facegate.matching.verifier import Verifier
from facegate.records.editing import has_left
from facegate.records.faces.gallery_cache import GalleryCache
from facegate.records.faces.invitation import Mode
from facegate.records.person import Details, PeopleError, Person
from facegate.records.roster import Roster, require_bundle
from facegate.vision.photos import list_photos

Photo: TypeAlias = tuple[str, Path | bytes]

MAX_PHOTOS = 2000
_SHOWN = 5


class Capture(Protocol):
    """The samples that a door's camera gathered, and the ID of the bundle that made them."""

    @property
    def bundle(self) -> str: ...
    @property
    def samples(self) -> Sequence[bytes]: ...


class DuplicateFaceError(PeopleError):
    """This face is already enrolled, as `other`."""

    def __init__(self, other: str) -> None:
        super().__init__(f"this face is already enrolled as {other}", Remedy.ALLOW_DUPLICATE)
        self.other = other


@dataclass
class PhotoSamples:
    """The usable photos' samples and labels, and why each of the others was left out."""

    samples: list[Sample] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    skipped: list[FaceError] = field(default_factory=list)


def find_photos(places: Iterable[Path]) -> list[Photo]:
    """Each photo named, or in a folder named, once, with its label."""
    photos: list[Path] = []
    for place in places:
        if not place.exists():
            raise FaceError(Refusal.UNREADABLE, f"there is no {place}: check the path")
        if not (found := list_photos(place)):
            raise FaceError(
                Refusal.TOO_FEW, f"{place} has no photos directly in it: check the path"
            )
        photos += found
    return [(str(path), path) for path in dict.fromkeys(photos)]


def sample_photos(verifier: Verifier, photos: Sequence[Photo], *, to_enrol: bool) -> PhotoSamples:
    """Sample (label, file or bytes) pairs. FaceError, with each reason, if none is usable."""
    if not 0 < len(photos) <= MAX_PHOTOS:
        raise PeopleError(f"give 1 to {MAX_PHOTOS} photos of one person: three to ten is best")
    shots = PhotoSamples()
    for label, source in photos:
        try:
            sample = verifier.sample_photo(source, label)
            if to_enrol and (refusal := sample.quality.enrolment_refusal()):
                raise FaceError(refusal).about(label)
        except FaceError as error:
            shots.skipped.append(error)
        else:
            shots.samples.append(sample)
            shots.labels.append(label)
    if not shots.samples:
        raise FaceError(shots.skipped[0].reason, "; ".join(map(str, shots.skipped[:_SHOWN])))
    return shots


class Enroller:
    """Enrols faces. It remembers everyone's templates, so keep it until the bundle changes."""

    def __init__(self, roster: Roster, verifier: Verifier | None = None) -> None:
        self.roster = roster
        self.verifier = verifier or Verifier(roster.bundles.current())
        self._everyone = GalleryCache(roster, self.verifier)
        self._lock = threading.Lock()

    def read_everyone(self) -> None:
        """Do the slow first reading now, before opening a transaction around `enrol`."""
        with self._lock:
            self._everyone.current()

    def samples_of(self, capture: Capture) -> list[Sample]:
        """A capture's samples, which must be from this bundle."""
        require_bundle(capture.bundle, self.verifier.bundle.id)
        return [self.verifier.restore_sample(data) for data in capture.samples]

    def enrol(
        self,
        name: str,
        samples: Sequence[Sample],
        *,
        actor: str,
        labels: Sequence[str] | None = None,
        mode: Mode = "new",
        details: Details | None = None,
        allow_duplicate: bool = False,
        check: Callable[[Person | None], None] = lambda person: None,
    ) -> Person:
        """Give a face to someone, new or already here, and set their details, in one commit.

        `check` may refuse, in that transaction. It gets the person, or None if they are new.
        """
        roster, details = self.roster, details or {}
        with self._lock:
            self._everyone.current()  # The slow first reading, before other writers must wait.
            with roster.vault.transaction():
                person = roster.check_enrolment(name, mode, details)
                check(person)
                template = self._template(person if mode == "add" else None, samples, labels)
                twin = self._twin(person, template, actor)
                if twin and not allow_duplicate:
                    raise DuplicateFaceError(roster.require(twin).name)
                if person:
                    roster.update(person.id, actor=actor, **details)
                else:
                    person = roster.add(details | {"name": name}, actor=actor)
                return store_face(roster, person, template, twin=twin, actor=actor)

    def _twin(self, person: Person | None, template: Template, actor: str) -> str | None:
        """Who else has this face. Visits at other times may share one, if cards tell them apart."""
        while twin := self._everyone.current().duplicate(template, person.id if person else None):
            other = self.roster.require(twin)
            if not has_left(other):
                shared = person and person.visits_apart(other) and person.cards and other.cards
                return None if shared else twin
            self.roster.close_visit(other, actor=actor)  # Retention has yet to delete its face.
        return None

    def _template(
        self, adding_to: Person | None, samples: Sequence[Sample], labels: Sequence[str] | None
    ) -> Template:
        if adding_to and (stored := self.roster.template(adding_to.id)):
            return self.verifier.extend(self.verifier.template(stored), samples, labels)
        return self.verifier.enrol(samples, labels)


def store_face(
    roster: Roster, person: Person, template: Template, *, twin: str | None, actor: str
) -> Person:
    """Store a template, and log it if the search for duplicates was overruled."""
    if twin:
        roster.vault.audit("duplicate_allowed", person=person.id, actor=actor, other=twin)
    return roster.set_template(
        person.id, template.to_bytes(), bundle_id=template.bundle, actor=actor
    )
