"""A protocol spelt out in a CSV file, such as the real XM2VTS or BANCA."""

from collections.abc import Sequence
from pathlib import Path

from facegate_trainer.dataset.photos import Photo
from facegate_trainer.evaluation.errors import EvaluationError
from facegate_trainer.evaluation.protocols.experiment import Claims, Client, Experiment
from facegate_trainer.evaluation.protocols.labels import IMAGE, PERSON, labels_of, posix
from facegate_trainer.evaluation.protocols.tables import Row, read_table

_COLUMNS = {
    "image": IMAGE,
    "person": PERSON,
    "role": ("purpose",),
    "group": ("set",),
    "claims": ("claim", "claimed"),
    "condition": (),
}
_ROLES = ("train", "enrol", "impostor", "probe")
_DEVELOPMENT = ("evaluation", "development", "dev")


def listed(folder: Path | None, path: Path) -> Experiment:
    """One row for each use of an image, whose path is relative to `folder`.

    With no folder, the images are only names, such as those in a file of embeddings.
    """
    rows = read_table(path, _COLUMNS, required=("image", "person", "role"))
    photos, places = _photos(folder, path, rows)
    uses: dict[str, list[Row]] = {role: [] for role in _ROLES}
    for row in rows:
        role = row["role"].casefold().replace("enroll", "enrol")
        if role not in uses:
            raise EvaluationError(
                f"{path}, line {row.line}: the role is `{row['role']}`, and must be one of "
                f"{', '.join(_ROLES)}"
            )
        uses[role].append(row)
    numbers = {role: [places[posix(row["image"])] for row in uses[role]] for role in _ROLES}
    if seen := set(numbers["probe"]) & {*numbers["train"], *numbers["enrol"]}:
        raise EvaluationError(
            f"{path}: {photos[min(seen)].name} is a probe and also trains or enrols, which would "
            "flatter the results",
            "give it one role",
        )

    enrolments: dict[str, list[int]] = {}
    for photo in dict.fromkeys(numbers["enrol"]):
        enrolments.setdefault(photos[photo].person, []).append(photo)
    client_numbers = {person: number for number, person in enumerate(enrolments)}
    groups = list(dict.fromkeys(row["group"].casefold() for row in uses["probe"]))
    tested = tested_groups(groups)
    if len(groups) < 2 or not tested or "" in groups:
        raise EvaluationError(
            f"{path}: every probe needs a `group`, and there must be at least two, such as "
            "`evaluation` and `test`, or `g1` and `g2`"
        )
    claims = []
    conditions: dict[str, list[int]] = {}
    for row, probe in zip(uses["probe"], numbers["probe"], strict=True):
        group = groups.index(row["group"].casefold())
        claims.append(Claims.crossed(_claimed(row, client_numbers, path), [probe], group))
        if row["condition"]:
            conditions.setdefault(row["condition"], []).append(probe)
    return Experiment(
        protocol="list",
        photos=photos,
        training=sorted(set(numbers["train"] or numbers["enrol"])),
        impostors=sorted(set(numbers["impostor"] or numbers["train"])),
        clients=[Client(*enrolment) for enrolment in enrolments.items()],
        claims=Claims.joined(claims),
        groups=groups,
        tested=tested,
        conditions=conditions,
    )


def tested_groups(names: Sequence[str]) -> list[int]:
    """The numbers of the groups whose names do not say that they only set thresholds."""
    return [number for number, name in enumerate(names) if name not in _DEVELOPMENT]


def _photos(folder: Path | None, path: Path, rows: list[Row]) -> tuple[list[Photo], dict[str, int]]:
    """Each image once, and its number by name."""
    photos: dict[str, Photo] = {}
    for row in rows:
        name, place = posix(row["image"]), f"{path}, line {row.line}"
        if not row["person"]:
            raise EvaluationError(f"{place} names nobody", "say which `person` the image shows")
        if folder and not (folder / name).is_file():
            raise EvaluationError(f"{place}: there is no image `{name}` in {folder}")
        photo = photos.setdefault(
            name, Photo(folder / name if folder else path, row["person"], name, labels_of(row))
        )
        if photo.person != row["person"]:
            raise EvaluationError(f"{place}: an earlier line says that {name} is of {photo.person}")
    return list(photos.values()), {name: number for number, name in enumerate(photos)}


def _claimed(row: Row, client_numbers: dict[str, int], path: Path) -> list[int]:
    """Unless told otherwise, a client claims to be themself and anyone else to be every client."""
    name = row["claims"] or (row["person"] if row["person"] in client_numbers else "*")
    if name == "*":
        return list(client_numbers.values())
    if name not in client_numbers:
        raise EvaluationError(f"{path}, line {row.line}: {name} is claimed, but has no `enrol` row")
    return [client_numbers[name]]
