"""The files that an evaluation leaves. They name people and show faces, so only their owner may
read them."""

import io
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
import numpy as np

from facegate.files import write_atomic
from facegate.formats.csv_io import write_table
from facegate_trainer.evaluation.protocols.experiment import Experiment
from facegate_trainer.evaluation.results.scored import Scored

_ROWS_AT_ONCE = 50_000


def write_json(path: Path, value: object) -> None:
    write_atomic(path, msgspec.json.format(msgspec.json.encode(value)) + b"\n")


def write_scores(path: Path, experiment: Experiment, systems: Sequence[Scored]) -> None:
    """A row for each claim and a column for each system. `-inf` is a refused probe, and `nan` a
    claim on someone who could not enrol."""
    columns = {system.name: system.scores for system in systems}
    columns |= {
        f"{each.name} (float)": each.unquantised.scores for each in systems if each.unquantised
    }
    photos, claims = experiment.photos, experiment.claims
    # There are millions of rows but few names, so each name is quoted once.
    groups = _quoted([name] for name in experiment.groups)
    clients = _quoted((each.person, photos[each.enrolment[0]].name) for each in experiment.clients)
    probes = _quoted((photo.person, photo.name) for photo in photos)
    row = "%s,%s,%s,%d" + ",%.9g" * len(columns) + "\r\n"
    with open(path, "w", encoding="utf-8", errors="replace", newline="", opener=_private) as stream:
        write_table(
            stream, ["group", "claimed", "enrolment", "person", "probe", "genuine", *columns], []
        )
        for start in range(0, len(claims), _ROWS_AT_ONCE):
            some = slice(start, start + _ROWS_AT_ONCE)
            cells = [
                groups[claims.group[some]],
                clients[claims.client[some]],
                probes[claims.probe[some]],
            ]
            cells += [values[some] for values in (experiment.genuine, *columns.values())]
            stream.writelines(
                map(row.__mod__, zip(*(each.tolist() for each in cells), strict=True))
            )


def _quoted(rows: Iterable[Sequence[str]]) -> np.typing.NDArray[np.object_]:
    lines = []
    for cells in rows:
        write_table(line := io.StringIO(), cells, [])
        lines.append(line.getvalue().removesuffix("\r\n"))
    return np.array(lines, object)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
