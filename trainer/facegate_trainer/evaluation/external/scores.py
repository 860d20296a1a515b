"""Scores that other software computed, as an experiment and each system's scores in it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facegate.arrays import Floats, Integers
from facegate.files import decode_text, read_limited
from facegate.formats.csv_io import TITLE_ROWS
from facegate_trainer.dataset.photos import Photo
from facegate_trainer.evaluation.errors import EvaluationError
from facegate_trainer.evaluation.external.numbers import (
    NUMPY_SUFFIXES,
    NumberReader,
    is_missing,
    read_arrays,
)
from facegate_trainer.evaluation.protocols.experiment import Claims, Client, Experiment
from facegate_trainer.evaluation.protocols.lists import tested_groups
from facegate_trainer.evaluation.protocols.tables import MAX_TABLE_BYTES, Row, iter_table
from facegate_trainer.evaluation.results.scored import Scored

# The headings that end in `_id` or `_key` are those of Bob's score files.
_COLUMNS = {
    "score": ("scores", "similarity", "cosine"),
    "distance": ("distances",),
    "genuine": ("label", "same", "is_same", "match", "is_match", "target", "mated"),
    "claimed": ("claimed_id", "bio_ref_subject_id", "bio_ref_reference_id", "reference"),
    "person": ("real_id", "probe_subject_id", "probe_reference_id", "actual"),
    "probe": ("probe_key", "image"),
    "enrolment": ("bio_ref_key",),
    "group": ("fold", "set"),
}
_TRUTH = dict.fromkeys(("1", "1.0", "true", "yes", "same", "genuine", "target"), True) | (
    dict.fromkeys(("0", "0.0", "-1", "false", "no", "different", "impostor", "nontarget"), False)
)
_BARE_LINE = re.compile(r"([^\s,;]+[ \t]+){1,4}([-+]?[\d.][\d.,eE+-]*|nan|-inf)")
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")  # A spreadsheet's errors start with # too.
# One cell that is no heading, though it may be a spoilt number.
_ONE_NUMBER = re.compile(
    r"""["']?[-+−]?(\.?[\d#][^\s,;|]*(,[\de+-]+)?|nan|inf(inity)?)["']?""", re.IGNORECASE
)
_OF_IMPOSTORS = re.compile(r"impost|non.?(mat|target)", re.IGNORECASE)
_MAX_UNNAMED = 20_000  # Stand-in people, for claims that name nobody. Memory grows with them.
_MAX_GROUPS = 100
_MAX_SCORES = 20_000_000  # In arrays. Each takes some 300 bytes to evaluate.
_HALVES = ("the first half", "the second half")
_UNNAMED = (
    "The file names nobody, so the intervals take every claim to be by other people. They are too "
    "narrow if people recur."
)


class _Claim(NamedTuple):
    genuine: bool
    claimed: str = ""
    person: str = ""
    probe: str = ""
    enrolment: str = ""
    group: str = ""


@dataclass(frozen=True)
class _ScoreFile:
    claims: list[_Claim]
    systems: dict[str, Floats]
    path: Path


def read_scores(paths: Sequence[Path]) -> tuple[Experiment, list[Scored]]:
    """Each file, or each pair of plain files, holds one system or more, for the same claims."""
    files = [_sorted(file) for file in _read(paths)]
    claims = files[0].claims
    for file in files:
        if file.claims != claims:
            raise EvaluationError(
                f"{file.path} holds other claims than {files[0].path}", "evaluate one at a time"
            )
    named = all(claim.claimed and claim.person for claim in claims)
    experiment = _experiment(paths[0], claims if named else list(_with_stand_ins(claims)))
    # A claim that names no probe is taken to have had one of its own.
    probes = (
        experiment.claims.probe if all(each.probe for each in claims) else np.arange(len(claims))
    )
    return experiment, [
        _scored(file, experiment, probes, name, scores, None if named else _UNNAMED)
        for file in files
        for name, scores in file.systems.items()
    ]


def _scored(
    file: _ScoreFile,
    experiment: Experiment,
    probes: Integers,
    name: str,
    scores: Floats,
    caution: str | None,
) -> Scored:
    """A missing score is a refusal, unless the file names an enrolment that has none at all."""
    path, clients = file.path, experiment.claims.client
    enrolled = clients[~np.isnan(scores)] if file.claims[0].enrolment else clients
    unenrolled = np.setdiff1d(clients, enrolled)
    scores = np.where(np.isnan(scores) & ~np.isin(clients, unenrolled), -np.inf, scores)
    finite = np.isfinite(scores)
    genuine, impostor = (scores[finite & (experiment.genuine == kind)] for kind in (True, False))
    if not (len(genuine) and len(impostor)) or (np.abs(scores[finite]) > 1e30).any():
        raise EvaluationError(f"{path} has no usable scores for `{name}`", "check that column")
    if np.isposinf(scores).any():
        raise EvaluationError(f"{path} has an infinite score", "write a large number in its place")
    if np.median(genuine) < np.median(impostor):
        raise EvaluationError(
            f"in {path}, impostors score higher than genuine claims under `{name}`",
            "if these are distances, head their column `distance` or change their sign. Of two "
            "plain files, give the genuine scores first",
        )
    missing = np.isneginf(scores)
    refused = np.union1d(
        probes[missing & experiment.genuine], np.setdiff1d(probes[missing], probes[finite])
    )
    return Scored(
        name=name,
        precision="as given",
        scores=scores,
        refused=dict.fromkeys(refused.tolist(), "no_score"),
        unenrolled=dict.fromkeys(unenrolled.tolist(), "no_score"),
        caution=caution,
        network=f"unknown: the scores are from {path.name}",
        probes=probes,
    )


def _experiment(path: Path, claims: Sequence[_Claim]) -> Experiment:
    """With no groups given, two halves of the people claimed set each other's thresholds."""
    numbers: dict[tuple[str, str], int] = {}

    def photo(person: str, name: str) -> int:
        return numbers.setdefault((person, name or person), len(numbers))

    enrolled = np.array([photo(each.claimed, each.enrolment) for each in claims], np.int32)
    probes = np.array([photo(each.person, each.probe) for each in claims], np.int32)
    photos = [Photo(path, *each) for each in numbers]
    enrolments, clients = np.unique(enrolled, return_inverse=True)
    groups = [claim.group for claim in claims]
    if len(set(groups)) < 2:
        # `claims` has the genuine ones last, so both halves get people with genuine claims.
        people = dict.fromkeys(claim.claimed for claim in reversed(claims))
        half = {person: _HALVES[place % 2] for place, person in enumerate(people)}
        groups = [half[claim.claimed] for claim in claims]
    names = sorted(set(groups), key=lambda name: (len(name), name))
    if not 2 <= len(names) <= _MAX_GROUPS or "" in names or not tested_groups(names):
        raise EvaluationError(
            f"the claims in {path} do not fall into groups that can set each other's thresholds",
            f"give claims on two people or more, and either no `group` or one of 2 to {_MAX_GROUPS}"
            " for each, such as `dev` and `test`",
        )
    places = {name: place for place, name in enumerate(names)}
    return Experiment(
        protocol="scores",
        photos=photos,
        training=(),
        impostors=(),
        clients=[Client(photos[each].person, [each]) for each in enrolments.tolist()],
        claims=Claims(clients, probes, np.array([places[each] for each in groups], np.uint16)),
        groups=names,
        tested=tested_groups(names),
    )


def _with_stand_ins(claims: Sequence[_Claim]) -> Iterator[_Claim]:
    """Gives each claim a pair of made-up people that no other claim of its kind has."""
    for number, claim in enumerate(claims):
        turn, claimed = divmod(number, _MAX_UNNAMED)
        person = claimed if claim.genuine else (claimed + 1 + turn) % _MAX_UNNAMED
        yield claim._replace(claimed=f"unnamed {claimed}", person=f"unnamed {person}")


def _read(paths: Sequence[Path]) -> Iterator[_ScoreFile]:
    """Of two plain files the genuine one comes first, unless their names say otherwise."""
    plain: dict[Path, Floats] = {}
    for path in paths:
        file = _from_arrays(path) if path.suffix.lower() in NUMPY_SUFFIXES else _from_text(path)
        if isinstance(file, _ScoreFile):
            yield file
            continue
        plain[path] = file
        if len(plain) == 2:
            first, second = sorted(plain, key=lambda each: bool(_OF_IMPOSTORS.search(each.name)))
            scores = np.concatenate([plain[first], plain[second]])
            yield _unnamed(first, scores, np.arange(len(scores)) < len(plain[first]))
            plain.clear()
    if plain:
        raise EvaluationError(
            f"{next(iter(plain))} does not say which scores are genuine",
            "give two such files, as in `--scores genuine.txt impostor.txt`",
        )


def _sorted(file: _ScoreFile) -> _ScoreFile:
    """So that two files need not list their claims in the same order."""
    if len({claim.genuine for claim in file.claims}) < 2:
        raise EvaluationError(f"{file.path} lacks genuine or impostor claims", "give both kinds")
    order = sorted(range(len(file.claims)), key=file.claims.__getitem__)
    systems = {name: scores[order] for name, scores in file.systems.items()}
    return _ScoreFile([file.claims[place] for place in order], systems, file.path)


def _from_arrays(path: Path) -> _ScoreFile | Floats:
    arrays = {
        name.lower().removesuffix("s"): array.ravel()
        for name, array in read_arrays(path).items()
        if array.dtype.kind in "biuf" and (name or array.size in array.shape)
    }
    if "" in arrays:
        return arrays[""].astype(np.float64)
    if arrays.keys() >= {"genuine", "impostor"}:
        scores = np.concatenate([arrays["genuine"], arrays["impostor"]])
        genuine = np.arange(len(scores)) < len(arrays["genuine"])
    elif arrays.keys() >= {"score", "label"} and len(arrays["score"]) == len(arrays["label"]):
        scores, genuine = arrays["score"], arrays["label"] > 0
    else:
        raise EvaluationError(
            f"{path} does not say which scores are genuine",
            "save arrays called `genuine` and `impostor`, or `scores` and `labels` of one length",
        )
    return _unnamed(path, scores.astype(np.float64), genuine)


def _unnamed(path: Path, scores: Floats, genuine: Integers) -> _ScoreFile:
    if len(scores) > _MAX_SCORES:
        raise EvaluationError(
            f"{path} has over {_MAX_SCORES:,} scores, which is the limit", "sample the impostors"
        )
    kinds = _Claim(False), _Claim(True)
    claims = [kinds[each] for each in genuine.tolist()]
    return _ScoreFile(claims, {path.stem: scores}, path)


def _from_text(path: Path) -> _ScoreFile | Floats:
    text = decode_text(read_limited(path, MAX_TABLE_BYTES, "a score file"), path)
    lines = [
        (number, line.strip())
        for number, line in enumerate(text.splitlines(), start=1)
        if line.strip() and not _COMMENT.match(line)
    ]
    if (plain := _plain(path, lines)) is not None:
        return plain
    numbers = NumberReader(path)
    claims: list[_Claim] = []
    values, headings, single = [], list[str](), list[str]()
    for row in _rows(path, lines):
        if not claims:
            single = sorted(row.cells.keys() & {"score", "distance"})[-1:]
            headings = single or list(row.others)
        claims.append(_claim(path, row))
        cells = row.cells if single else row.others
        values.append(numbers.read([cells[each] for each in headings], row.line).tolist())
    numbers.finish()
    if not (headings and claims):
        raise EvaluationError(
            f"{path} has no scores", "give rows, and a column headed `score` or `distance`"
        )
    columns = np.array(values).T
    if single:
        scores = -columns[0] if single == ["distance"] else columns[0]
        return _ScoreFile(claims, {path.stem: scores}, path)
    return _ScoreFile(claims, dict(zip(headings, columns, strict=True)), path)


def _plain(path: Path, lines: Sequence[tuple[int, str]]) -> Floats | None:
    """The scores of a file with one on each line, under any title and heading. Else None."""
    cells = [line.rstrip(",;") for _, line in lines[:TITLE_ROWS]]
    start = next((at for at, cell in enumerate(cells) if _ONE_NUMBER.fullmatch(cell)), None)
    if start is None:
        return None
    while start and is_missing(cells[start - 1].strip("\"'")):
        start -= 1
    heading = cells[start - 1] if start else ""
    if (
        re.search(r"[,;\t|]", heading)
        or heading[:1].isdigit()
        or any(map(_BARE_LINE.fullmatch, cells[:start]))
    ):
        return None
    numbers = NumberReader(path)
    scores = np.fromiter(
        (numbers.read([line.rstrip(",;").strip("\"'")], at)[0] for at, line in lines[start:]), float
    )
    numbers.finish()
    return -scores if "distance" in heading.casefold() else scores


def _rows(path: Path, kept: Sequence[tuple[int, str]]) -> Iterator[Row]:
    """Of a table with headings, or of lines with none: Bob's four or five columns, or two."""
    if not (kept and all(_BARE_LINE.fullmatch(line) for _, line in kept[:2])):
        yield from iter_table(path, _COLUMNS, ())
        return
    layouts = {
        2: ("genuine", "score"),
        4: ("claimed", "person", "probe", "score"),
        5: ("claimed", "enrolment", "person", "probe", "score"),
    }
    layout = layouts.get(len(kept[0][1].split()), ())
    for number, line in kept:
        if len(cells := line.split()) != len(layout):
            raise EvaluationError(
                f"{path}, line {number} has {len(cells)} columns",
                "write every line as `claimed person probe score`, or every one as `label score`",
            )
        yield Row(number, dict(zip(layout, cells, strict=True)), {})


def _claim(path: Path, row: Row) -> _Claim:
    claimed, person, label = (
        " ".join(row[key].split()) for key in ("claimed", "person", "genuine")
    )
    genuine = claimed == person if claimed and person else _TRUTH.get(label.casefold())
    if genuine is None:
        raise EvaluationError(
            f"{path}, line {row.line} does not say whether its claim is genuine",
            "give its `claimed` and its `person`, or its `genuine` as 1 or 0",
        )
    if _TRUTH.get(label.casefold(), genuine) != genuine:
        raise EvaluationError(
            f"{path}, line {row.line}: {person} claims to be {claimed}, yet it is marked `{label}`",
            "put people's names in `claimed` and `person`, and not photos' names",
        )
    return _Claim(genuine, claimed, person, row["probe"], row["enrolment"], row["group"].casefold())
