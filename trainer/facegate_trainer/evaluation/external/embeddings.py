"""Embeddings that other software computed, one for each photo, from NumPy's files or text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from facegate.arrays import Floats
from facegate.files import decode_text, read_limited
from facegate_trainer.dataset.photos import Photo
from facegate_trainer.evaluation.errors import EvaluationError
from facegate_trainer.evaluation.external.numbers import (
    NUMPY_SUFFIXES,
    Array,
    NumberReader,
    read_arrays,
)
from facegate_trainer.evaluation.protocols.labels import posix
from facegate_trainer.evaluation.protocols.tables import MAX_TABLE_BYTES, iter_table

MAX_DIMENSIONS = 8192

_IMAGE = ("image", "photo", "file", "filename", "path", "image_path", "img_path", "key")
_PERSON = ("person", "label", "subject", "subject_id", "identity", "name", "class", "target", "y")
_COLUMNS = {"image": _IMAGE, "person": _PERSON, "embedding": ("vector", "feature", "features")}
_EXTENSION = re.compile(r"\.(jpe?g|png|p[bgp]m|bmp|tiff?|webp|hei[cf])$", re.IGNORECASE)
_NUMBERED = re.compile(r"(.*?)\d+\]?")  # A heading such as 0, e17 or emb[17].
_LFW_STEM = re.compile(r"(.+)_\d{4}")
_SEPARATORS = re.compile(r"[\s,;\[\]]+")
# A line with no header above it: the photo's path, and then its numbers.
_BARE_LINE = re.compile(r'"?(.*?\.[A-Za-z]{3,4}|[^\s,;]*/[^\s,;]*?)"?[\s,;\[]+(-?\d.*|nan.*)')


class _EmbeddingRow(NamedTuple):
    image: str
    person: str
    vector: Floats


@dataclass(frozen=True)
class Embeddings:
    """A file's vectors, at unit length."""

    path: Path
    photos: list[Photo]  # In order of name. Their `path` is this file.
    dimensions: int
    _vectors: Mapping[str, Floats] = field(repr=False)

    def vector(self, photo: Photo) -> Floats | None:
        """None if the file lacks the photo, or gives it zeros or NaN: a failure to acquire."""
        return self._vectors.get(_key(photo.name))


def read_embeddings(path: Path) -> Embeddings:
    numpy = path.suffix.lower() in NUMPY_SUFFIXES
    records = list(_from_arrays(path) if numpy else _from_text(path))
    sizes = sorted({len(each.vector) for each in records} - {0})
    if len(sizes) != 1 or not 2 <= sizes[0] <= MAX_DIMENSIONS:
        found = " and ".join(map(str, sizes[:3])) or "no"
        raise EvaluationError(
            f"{path} has embeddings of {found} numbers",
            f"give every photo the same count, from 2 to {MAX_DIMENSIONS:,}, in a column called "
            "`embedding` or in columns numbered like `e0`, `e1`",
        )
    photos: dict[str, Photo] = {}
    vectors = {}
    for photo, record in zip(_photos(path, records), records, strict=True):
        if photos.setdefault(key := _key(photo.name), photo) is not photo:
            raise EvaluationError(f"{path} has {photo.name} twice", "keep one face for each photo")
        if 0 < (length := np.linalg.norm(record.vector.astype(np.float64))) < np.inf:
            vectors[key] = (record.vector / length).astype(np.float32)
    return Embeddings(path, sorted(photos.values(), key=lambda each: each.name), sizes[0], vectors)


def _key(name: str) -> str:
    """Crops are often saved in another format than the photos, so the extension is left out."""
    return _EXTENSION.sub("", posix(name)).casefold()


def _photos(path: Path, records: Sequence[_EmbeddingRow]) -> Iterator[Photo]:
    """Each is named <person>/<photo>, as it would be under a folder of people."""
    images = [PurePosixPath(posix(each.image)).parts for each in records]
    levels = zip(*(parts[:-1] for parts in images), strict=False)
    shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
    for number, (record, parts) in enumerate(zip(records, images, strict=True)):
        *folders, file = parts[shared:] or [f"{number + 1:07}"]
        lfw = _LFW_STEM.fullmatch(_EXTENSION.sub("", file))
        person = " ".join(record.person.split()) or (
            folders[0] if folders else lfw[1] if lfw else ""
        )
        if not person:
            raise EvaluationError(
                f"{path} does not say whose embedding number {number + 1} is",
                "name its photo as <person>/<photo>, or give its `person`",
            )
        yield Photo(path, person, "/".join([*(folders or [person]), file]))


def _from_arrays(path: Path) -> Iterator[_EmbeddingRow]:
    arrays = {name: array.squeeze() for name, array in read_arrays(path).items()}
    matrices = [each for each in arrays.values() if each.ndim == 2 and each.dtype.kind in "fiu"]
    lists = {name.lower(): each for name, each in arrays.items() if each.ndim == 1}
    if not matrices and len(lists) > 1 and all(each.dtype.kind == "f" for each in lists.values()):
        return (_EmbeddingRow(name, "", each) for name, each in arrays.items() if each.ndim == 1)
    if len(matrices) != 1:
        raise EvaluationError(
            f"{path} has {len(matrices)} matrices of numbers", "save one, with a row for each photo"
        )
    names = _names_within(path, lists) if lists else _names_beside(path)
    if len(names) != len(matrices[0]):
        raise EvaluationError(
            f"{path} has {len(matrices[0]):,} embeddings and {len(names):,} names",
            "give one name for each row",
        )
    return (_EmbeddingRow(*name, vector) for name, vector in zip(names, matrices[0], strict=True))


def _names_within(path: Path, lists: Mapping[str, Array]) -> list[tuple[str, str]]:
    """Each row's image and person, from the other arrays of an .npz file."""
    images, people = (
        next((lists[name] for key in keys for name in (key, f"{key}s") if name in lists), None)
        for keys in (_IMAGE, _PERSON)
    )
    if images is None and people is None and len(lists) == 1:
        (people,) = lists.values()
    if images is None and people is not None:
        return list(map(_image_or_person, _texts(people)))
    if images is None or (people is not None and len(people) != len(images)):
        raise EvaluationError(
            f"{path} does not name each row",
            "save an array called `images` or `labels`, with an entry for each",
        )
    owners = [""] * len(images) if people is None else _texts(people)
    return list(zip(_texts(images), owners, strict=True))


def _names_beside(path: Path) -> list[tuple[str, str]]:
    if (table := path.with_suffix(".csv")).exists():
        return [(row["image"], row["person"]) for row in iter_table(table, _COLUMNS, ())]
    if not (listing := path.with_suffix(".txt")).exists():
        raise EvaluationError(
            f"{path} does not name its rows",
            f"list each row's <person>/<photo> in {listing}, one on each line",
        )
    return [_image_or_person(line) for _, line in _lines(listing)]


def _texts(array: Array) -> list[str]:
    values = array.tolist()
    return [
        each.decode(errors="replace") if isinstance(each, bytes) else str(each) for each in values
    ]


def _image_or_person(name: str) -> tuple[str, str]:
    return (name, "") if "/" in posix(name) or _EXTENSION.search(name) else ("", name)


def _lines(path: Path) -> list[tuple[int, str]]:
    text = decode_text(read_limited(path, MAX_TABLE_BYTES, "a text file"), path)
    numbered = enumerate(map(str.strip, text.splitlines()), start=1)
    return [(number, line) for number, line in numbered if line]


def _from_text(path: Path) -> Iterator[_EmbeddingRow]:
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        raise EvaluationError(
            f"{path} is not in a format that embeddings are read from", "save them as .npz or .csv"
        )
    numbers, lines = NumberReader(path), _lines(path)
    if lines and _BARE_LINE.fullmatch(lines[0][1]):
        for number, line in lines:
            if not (match := _BARE_LINE.fullmatch(line)):
                raise EvaluationError(
                    f"{path}, line {number} is not a photo's path and its numbers", "correct it"
                )
            yield _EmbeddingRow(match[1], "", numbers.read(_split(match[2]), number))
    else:
        headings: list[str] = []
        for row in iter_table(path, _COLUMNS, ()):
            headings = headings or _dimensions(list(row.others))
            listed = "embedding" in row.cells
            cells = _split(row["embedding"]) if listed else [row.others[each] for each in headings]
            yield _EmbeddingRow(row["image"], row["person"], numbers.read(cells, row.line))
    numbers.finish()


def _split(text: str) -> list[str]:
    """The numbers in a list, as Python or NumPy prints one."""
    decimal_commas = "." not in text and re.search(r"\d[;\t ]+-?\d", text)
    cells = re.split(r"[\s;\[\]]+", text) if decimal_commas else _SEPARATORS.split(text)
    return [cell for cell in cells if cell]


def _dimensions(headings: Sequence[str]) -> list[str]:
    """The largest family of numbered headings, so that an index or an age is no dimension."""
    families: dict[str, list[str]] = {}
    for heading in headings:
        if match := _NUMBERED.fullmatch(heading):
            families.setdefault(match[1], []).append(heading)
    return max(families.values(), key=len, default=[])
