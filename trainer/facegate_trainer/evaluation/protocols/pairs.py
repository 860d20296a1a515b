"""LFW's pairs format: ten folds of matched and mismatched pairs, each judged by the other nine."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from facegate.files import decode_text, read_limited
from facegate_trainer.dataset.photos import Photo
from facegate_trainer.evaluation.errors import EvaluationError
from facegate_trainer.evaluation.protocols.experiment import Claims, Client, Experiment
from facegate_trainer.evaluation.protocols.tables import MAX_TABLE_BYTES

_FOLDS = 10


def pairs(photos: Sequence[Photo], path: Path, *, skip_missing: bool = False) -> Experiment:
    """The first photo of a pair enrols, and the second claims it. People in no pair train."""
    folds, lines = _read(path)
    places = {PurePosixPath(photo.name).stem: number for number, photo in enumerate(photos)}

    def find(line: int, person: str, number: str) -> int | None:
        stem = f"{person}_{number.zfill(4)}"
        if stem not in places and not skip_missing:
            raise EvaluationError(
                f"{path}, line {line}: there is no photo {person}/{stem}",
                "add it, or leave such pairs out with --skip-missing",
            )
        return places.get(stem)

    if folds == 1:  # One block of each kind, which is dealt out so that every fold has both.
        folds = min(_FOLDS, max(2, len(lines) // 2))
        fold_of = np.arange(len(lines)) % folds
    else:
        fold_of = np.arange(len(lines)) // (len(lines) // folds)
    found = [(find(line, *cells[:2]), find(line, *cells[2:])) for line, cells in lines]
    kept = [place for place, pair in enumerate(found) if None not in pair]
    if not kept:
        raise EvaluationError(f"no pair in {path} has both its photos", "check the folder")
    firsts, seconds = np.array([found[place] for place in kept], np.int32).T
    enrolments, clients = np.unique(firsts, return_inverse=True)
    tested = {photos[each].person for each in (*firsts, *seconds)}
    world = [number for number, photo in enumerate(photos) if photo.person not in tested]
    return Experiment(
        protocol="pairs",
        photos=photos,
        training=world,
        impostors=world,
        clients=[Client(photos[photo].person, [photo]) for photo in enrolments.tolist()],
        claims=Claims(clients, seconds, fold_of[kept].astype(np.uint16)),
        groups=[f"fold {fold + 1}" for fold in range(folds)],
        tested=range(folds),
        gated=False,
        note=f"Only {len(kept):,} of the {len(lines):,} pairs have both their photos here."
        if len(kept) < len(lines)
        else "",
    )


def _read(path: Path) -> tuple[int, list[tuple[int, list[str]]]]:
    """The number of folds, and each pair's line number with its name, number, name, number."""
    text = decode_text(read_limited(path, MAX_TABLE_BYTES, "a pairs file"), path)
    numbered = enumerate((line.split() for line in text.splitlines()), start=1)
    lines = [(line, cells) for line, cells in numbered if cells]
    header = lines.pop(0)[1] if lines else []
    if len(header) not in (1, 2) or not all(cell.isdecimal() and len(cell) < 9 for cell in header):
        raise EvaluationError(
            f"{path} is not in LFW's pairs format, whose first line is the number of folds and "
            "the number of matched pairs in each, such as `10 300`"
        )
    folds, each = int(header[0]) if len(header) == 2 else 1, int(header[-1])
    if not lines or len(lines) != 2 * folds * each:
        raise EvaluationError(
            f"{path} has {len(lines)} pairs, and its first line promises {2 * folds * each}"
        )
    for line, cells in lines:
        if len(cells) == 3:
            cells.insert(2, cells[0])
        if len(cells) != 4:
            raise EvaluationError(
                f"{path}, line {line}: a pair is `name number number` or `name number name number`"
            )
    return folds, lines
