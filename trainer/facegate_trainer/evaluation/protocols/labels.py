"""What the user knows about each photo: labels to split results by, and where the eyes are."""

import math
import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np

from facegate_trainer.dataset.photos import Photo
from facegate_trainer.evaluation.errors import EvaluationError
from facegate_trainer.evaluation.protocols.experiment import by_person
from facegate_trainer.evaluation.protocols.tables import Row, read_table

IMAGE = ("photo", "file", "filename", "path")
PERSON = ("subject", "identity", "name")
MAX_LABEL_VALUES = 50  # A label with more is something like a date or a serial number.

Labels = dict[str, dict[str, str]]  # Each person's value of each label.

_EYES = ("left_x", "left_y", "right_x", "right_y")


def posix(name: str) -> str:
    return unicodedata.normalize("NFC", PurePosixPath(name.replace("\\", "/")).as_posix())


def labels_of(row: Row) -> dict[str, str]:
    return {heading.casefold(): cell for heading, cell in row.others.items() if cell}


def with_labels(photos: Sequence[Photo], path: Path) -> list[Photo]:
    """Apply a CSV file whose rows name an `image` or a `person`. Its other columns are labels."""
    rows = read_table(path, {"image": IMAGE, "person": PERSON}, required=())
    index, photos_of = _PhotoIndex(photos, path), by_person(photos)
    labels = [dict(photo.labels) for photo in photos]
    for row in rows:
        for number in index.find(row) if row["image"] else photos_of.get(row["person"], []):
            labels[number] |= labels_of(row)
    if labels == [photo.labels for photo in photos]:
        raise EvaluationError(
            f"{path} labels none of the photos",
            "give it an `image` or `person` column that matches them, such as "
            f"`{photos[0].name}`, and a column for each label",
        )
    return [replace(photo, labels=own) for photo, own in zip(photos, labels, strict=True)]


def labels_by_id(path: Path, people: Collection[str]) -> Labels:
    """A CSV file with a row for each of a trial's people, whom an export knows only by ID."""
    labels: Labels = {}
    for row in read_table(path, {"id": ("person", "person_id", "subject"), "name": ()}, ["id"]):
        own = labels.setdefault(row["id"], {})
        for label, value in labels_of(row).items():
            if own.setdefault(label, value.casefold()) != value.casefold():
                raise EvaluationError(
                    f"{path}, line {row.line} gives {row['id']} a second `{label}`", "keep one"
                )
    if not any(labels.get(person) for person in people):
        raise EvaluationError(
            f"{path} labels nobody in the trial",
            "give it an `id` column, from `facegate people list --json`, and one for each label",
        )
    return labels


def with_eyes(photos: Sequence[Photo], path: Path) -> list[Photo]:
    """Apply a CSV file of eye positions. Where one is missing or 0, the mesh places both."""
    columns = {"image": IMAGE} | dict.fromkeys(_EYES, ())
    index, placed = _PhotoIndex(photos, path), list(photos)
    for row in read_table(path, columns, required=tuple(columns)):
        eyes = np.reshape([_coordinate(row, column, path) for column in _EYES], (2, 2))
        if eyes.all() and (eyes[0] != eyes[1]).any():
            # Databases differ over whose left is meant.
            for number in index.find(row):
                placed[number] = replace(photos[number], eyes=eyes[np.argsort(eyes[:, 0])])
    if all(photo.eyes is None for photo in placed):
        raise EvaluationError(
            f"{path} places the eyes in none of the photos", f"name each as `{photos[0].name}` is"
        )
    return placed


def _coordinate(row: Row, column: str, path: Path) -> float:
    try:
        value = float(row[column].replace(",", ".") or 0)
    except ValueError:
        value = math.nan
    # 1,210 and 1.210 are likelier to be over a thousand than to be an eye on the very edge.
    if not math.isfinite(value) or re.fullmatch(r"[1-9][.,]\d{3}", row[column]):
        raise EvaluationError(
            f"{path}, line {row.line}: {column} is `{row[column]}`, and must be a number of "
            "pixels, with no thousands separator"
        )
    return value


class _PhotoIndex:
    """Finds the photo that a row names, by its path or by its file's name alone."""

    def __init__(self, photos: Sequence[Photo], source: Path) -> None:
        self._photos, self._source = photos, source
        self._numbers: dict[str, list[int]] = {}
        for number, photo in enumerate(photos):
            name = posix(photo.name).casefold()
            for key in {name, PurePosixPath(name).name}:
                self._numbers.setdefault(key, []).append(number)

    def find(self, row: Row) -> list[int]:
        """One photo, or none: a database's file may list more than the folder holds."""
        found = self._numbers.get(posix(row["image"]).casefold(), [])
        if len(found) > 1 and (person := row["person"]):
            found = [number for number in found if self._photos[number].person == person]
        if len(found) > 1:
            raise EvaluationError(
                f"{self._source}, line {row.line}: several photos are called {row['image']}",
                f"put the folder in front, as in `{self._photos[found[0]].name}`",
            )
        return found
