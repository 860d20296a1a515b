"""Importing a spreadsheet of people: all or nothing, with every problem listed by its line."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from facegate.admin.operation import operation
from facegate.admin.people_csv import SheetRow, read_people
from facegate.cards import canonical
from facegate.dates import Order
from facegate.errors import FacegateError
from facegate.people.person import PeopleError, Person, fold
from facegate.people.roster import Roster
from facegate.vault import VaultError

if TYPE_CHECKING:
    from facegate.matching.template import Template

_SHOWN = 50


class SheetError(PeopleError):
    """Nothing was imported. `errors` has each (line, error), and `problems` the same as text."""

    def __init__(self, errors: list[tuple[int, PeopleError]]) -> None:
        self.errors = sorted(errors, key=lambda pair: pair[0])
        self.problems = [(number, str(error)) for number, error in self.errors]
        lines = [f"  line {number}: {problem}" for number, problem in self.problems[:_SHOWN]]
        if len(errors) > _SHOWN:
            lines.append(f"  and {len(errors) - _SHOWN} more")
        super().__init__("\n".join(["nothing was imported. Correct these and try again:", *lines]))
        self.args = (errors,)  # What pickle passes to this constructor.


@dataclass
class ImportReport:
    """Names, by what became of them. `changed` gives each one's changed fields."""

    added: list[str] = field(default_factory=list)
    changed: dict[str, list[str]] = field(default_factory=dict)
    unchanged: list[str] = field(default_factory=list)
    enrolled: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class _DryRun(Exception):
    """Rolls the import back."""


@operation("people.import", locked=False)
def import_people(
    roster: Roster,
    source: Path | bytes,
    *,
    actor: str,
    dry_run: bool = False,
    date_order: Order | None = None,
    allow_duplicates: bool = False,
    photos_within: Path | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> ImportReport:
    """Add or update the people in a CSV file, matched by name. Importing it again changes nothing.

    Photos are found relative to the file. For an upload, given as bytes, they are found in
    `photos_within` and nowhere else.
    """
    sheet = read_people(source, date_order)
    job = _Import(roster, actor, sheet.problems)
    job.report.notes += [f"the column {heading!r} is ignored" for heading in sheet.ignored]
    lines = job.distinct(sheet.rows)
    # Photos take long, so they are read before other writers have to wait.
    if wanted := [line for line in lines if job.needs_face(line)]:
        locate = source.parent.joinpath if isinstance(source, Path) else _confined(photos_within)
        job.read_faces(wanted, locate, allow_duplicates, progress)
    with suppress(_DryRun), roster.vault.transaction():
        job.release_cards(lines)
        for line in lines:
            job.apply(line)
        if job.problems:
            raise SheetError(job.problems)
        if dry_run:
            raise _DryRun
    return job.report


def _confined(folder: Path | None) -> Callable[[str], Path]:
    def locate(photos: str) -> Path:
        if folder is None or not (folder / photos).resolve().is_relative_to(folder.resolve()):
            raise PeopleError(f"{photos!r} was not uploaded with the file", "upload it too")
        return folder / photos

    return locate


class _Import:
    def __init__(self, roster: Roster, actor: str, problems: list[tuple[int, PeopleError]]) -> None:
        self.report = ImportReport()
        self.problems = problems
        self._roster = roster
        self._actor = actor
        self._cards: dict[str, SheetRow] = {}
        self._faces: dict[int, tuple[Template, str | None]] = {}  # By line, with any twin's name.

    def distinct(self, lines: list[SheetRow]) -> list[SheetRow]:
        """The lines, less those that repeat a name or a card."""
        names: dict[str, SheetRow] = {}
        for line in lines:
            with self._noting_errors(line):
                first = names.get(fold(line.details["name"]))
                if first and (first.details, first.photos) != (line.details, line.photos):
                    raise PeopleError(
                        f"{line.details['name']} is also on line {first.number}",
                        "keep one row, or add something to tell two people apart",
                    )
                if not first:
                    self._claim_cards(line)
                    names[fold(line.details["name"])] = line
        return list(names.values())

    def needs_face(self, line: SheetRow) -> bool:
        person = self._roster.by_name(line.details["name"]) if line.photos else None
        return bool(line.photos) and not (person and person.has_template)

    def read_faces(
        self,
        lines: list[SheetRow],
        locate: Callable[[str], Path],
        allow_duplicates: bool,
        progress: Callable[[int, int], None],
    ) -> None:
        from facegate.matching.verifier import Verifier
        from facegate.people.enrolment import DuplicateFaceError, find_photos, sample_photos

        verifier = Verifier(self._roster.bundles.current())
        gallery = verifier.gallery(self._roster.store.templates())
        newcomers: set[str] = set()  # In the gallery under their names, having no IDs yet.
        for done, line in enumerate(lines, 1):
            with self._noting_errors(line):
                photos = find_photos([locate(line.photos.replace("\\", "/"))])
                taken = sample_photos(verifier, photos, to_enrol=True)
                self.report.notes += [f"line {line.number}: left out {s}" for s in taken.skipped]
                template = verifier.enrol(taken.samples, taken.labels)
                if (twin := gallery.duplicate(template)) and twin not in newcomers:
                    twin = self._roster.require(twin).name
                if twin and not allow_duplicates:
                    raise DuplicateFaceError(twin)
                newcomers.add(line.details["name"])
                gallery.add(line.details["name"], template)
                self._faces[line.number] = template, twin
            progress(done, len(lines))

    def release_cards(self, lines: list[SheetRow]) -> None:
        """Free the cards that the file moves between people, so that row order does not matter."""
        listed = {fold(line.details["name"]) for line in lines if "cards" in line.details}
        for card, line in self._cards.items():
            holder = self._roster.by_card(card)
            name = fold(holder.name) if holder else None
            if holder and name in listed and name != fold(line.details["name"]):
                with self._noting_errors(line):
                    kept = [other for other in holder.cards if canonical(other) != card]
                    self._update(holder, SheetRow(line.number, {"cards": kept}, ""))

    def apply(self, line: SheetRow) -> None:
        with self._noting_errors(line):
            if person := self._roster.by_name(line.details["name"]):
                person = self._update(person, line)
                if person.name not in self.report.changed and line.number not in self._faces:
                    self.report.unchanged.append(person.name)
            else:
                person = self._roster.add(line.details, actor=self._actor)
                self.report.added.append(person.name)
            if line.number in self._faces:
                self._store_face(person, *self._faces.pop(line.number))

    def _update(self, before: Person, line: SheetRow) -> Person:
        details = line.details | {"name": before.name}
        # A spreadsheet that has dropped the leading zeros has not changed the cards.
        if set(map(canonical, details.get("cards", ()))) == set(map(canonical, before.cards)):
            details.pop("cards", None)
        if details.get("suspended") == before.suspended:
            del details["suspended"]
        after = self._roster.update(before.id, actor=self._actor, **details)
        if fields := after.changes_from(before):
            known = self.report.changed.get(after.name, [])
            self.report.changed[after.name] = list(dict.fromkeys(known + fields))
        return after

    def _store_face(self, person: Person, template: "Template", twin_name: str | None) -> None:
        from facegate.people.enrolment import store_face

        twin = self._roster.by_name(twin_name) if twin_name else None
        store_face(
            self._roster, person, template, twin=twin.id if twin else None, actor=self._actor
        )
        self.report.enrolled.append(person.name)

    def _claim_cards(self, line: SheetRow) -> None:
        for card in line.details.get("cards", ()):
            if (first := self._cards.setdefault(canonical(card), line)) is not line:
                raise PeopleError(
                    f"card {card} is also {first.details['name']}'s, on line {first.number}"
                )

    @contextmanager
    def _noting_errors(self, line: SheetRow) -> Iterator[None]:
        try:
            yield
        except VaultError:
            raise
        except FacegateError as error:
            self.problems.append((line.number, PeopleError(error.cause, error.remedy)))
        except OSError as error:
            self.problems.append((line.number, PeopleError(str(error))))
