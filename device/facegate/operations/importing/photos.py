"""Finding the photos that rows name, and making templates of them."""

from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, NamedTuple

from facegate.operations.importing.matching import label
from facegate.operations.importing.report import Problems
from facegate.operations.importing.rows import SheetRow
from facegate.records import PeopleError, Roster
from facegate.records.person import fold

if TYPE_CHECKING:
    from facegate.matching.template import Template

_FOLDER_WORDS = ("photo", "foto", "pic", "image", "img", "face", "headshot", "portrait", "badge")


class NewFace(NamedTuple):
    """A face that an import is to enrol.

    `twin` has the same face: a person's ID, or the number of a row that is applied earlier.
    """

    template: "Template"
    twin: str | int | None


class PhotoFinder:
    """Finds a path under `folder` as Windows would. If `confined`, it reaches nothing outside."""

    def __init__(self, folder: Path | None, *, confined: bool) -> None:
        self._folder = folder
        self._confined = confined
        self._listings: dict[Path, dict[str, list[Path]]] = {}

    def locate(self, written: str) -> Path:
        folder = self._folder
        found = self._candidates(folder, written) if folder else []
        if folder and self._confined:
            found = [path for path in found if path.resolve().is_relative_to(folder.resolve())]
        if len(found) > 1:
            raise PeopleError(
                f"{written!r} could be {' or '.join(map(str, found[:3]))}", "give its exact path"
            )
        if found:
            return found[0]
        if self._confined:
            raise PeopleError(f"{written!r} was not uploaded with the file", "upload it too")
        raise PeopleError(f"there is no {written!r} in {folder}", "check the path")

    def _candidates(self, folder: Path, written: str) -> list[Path]:
        if (exact := folder / written.replace("\\", "/")).exists():
            return [exact]
        path = PureWindowsPath(written)
        parts = path.parts
        if path.drive:  # It is from another machine, so only its end can match.
            tails = (self._follow([folder], parts[start:]) for start in range(1, len(parts) - 1))
            return next(filter(None, tails), [])
        return self._follow([folder], parts) or self._follow(self._photo_folders(folder), parts)

    def _photo_folders(self, folder: Path) -> list[Path]:
        return [
            path
            for path in dict.fromkeys(p for paths in self._listing(folder).values() for p in paths)
            if (self._confined or any(word in fold(path.name) for word in _FOLDER_WORDS))
            and path.is_dir()
        ]

    def _follow(self, places: list[Path], parts: tuple[str, ...]) -> list[Path]:
        for part in parts:
            places = [path for place in places for path in self._listing(place).get(fold(part), ())]
        return places

    def _listing(self, folder: Path) -> dict[str, list[Path]]:
        """What a folder holds, by folded name. A photo is also there without its suffix."""
        from facegate.vision.photos import SUFFIXES

        if folder not in self._listings:
            listing = self._listings[folder] = {}
            for path in sorted(folder.iterdir()) if folder.is_dir() else ():
                for name in {
                    path.name,
                    path.stem if path.suffix.lower() in SUFFIXES else path.name,
                }:
                    listing.setdefault(fold(name), []).append(path)
        return self._listings[folder]


def read_faces(
    roster: Roster,
    rows: list[SheetRow],
    finder: PhotoFinder,
    problems: Problems,
    notes: list[str],
    *,
    allow_duplicates: bool,
    progress: Callable[[int, int], None],
) -> dict[int, NewFace]:
    """The face of each row, by row number."""
    from facegate.matching.verifier import Verifier
    from facegate.records.faces.enrolment import DuplicateFaceError, find_photos, sample_photos

    verifier = Verifier(roster.bundles.current())
    gallery = verifier.gallery(roster.store.templates())
    earlier: dict[str, SheetRow] = {}  # By their keys in the gallery.
    faces = {}
    for done, row in enumerate(rows, 1):
        number = row.number
        with problems.noting(number):
            photos = find_photos([finder.locate(row.photos)])
            taken = sample_photos(verifier, photos, to_enrol=True)
            notes += [f"row {number}: left out {skipped}" for skipped in taken.skipped]
            template = verifier.enrol(taken.samples, taken.labels)
            twin = gallery.duplicate(template)
            other = earlier.get(twin or "")
            if twin and not allow_duplicates:
                raise DuplicateFaceError(
                    label(other.details) if other else roster.require(twin).label
                )
            faces[number] = NewFace(template, other.number if other else twin)
            earlier[f"row {number}"] = row
            gallery.add(f"row {number}", template)
        progress(done, len(rows))
    return faces
