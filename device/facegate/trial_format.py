"""A door's trial export, which `facegate-trainer evaluate` reads: JSON Lines, the header first.

One that holds features is encrypted under a passphrase.
"""

from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

import msgspec

from facegate.errors import FacegateError
from facegate.files import read_limited, write_atomic
from facegate.matching.bundle import Step
from facegate.matching.calibration import Calibration
from facegate.vault.archive import ArchiveKind, read_archive, write_archive

VERSION = 1  # A field with a default needs no new version, since readers skip those they lack.
SIZE_LIMIT = 2**30
_ENCRYPTED = ArchiveKind(b"FGTRIAL\0", "encrypted trial export")

# For each kind of representation, a vector of little-endian float16 for each frame: `embedding`
# from the door's own network, and `pixels` for the patch that all the papers' recipes start from.
# These are biometric data, and are kept only with consent.
Features: TypeAlias = dict[str, list[bytes]]


def feature_key(representation: Step) -> str:
    """The key in `Features` under which this representation's vectors are kept."""
    return "pixels" if representation.kind == "pixels" else "embedding"


class _ExportLine(msgspec.Struct, frozen=True, kw_only=True, tag=str.lower):
    pass


class _Versioned(msgspec.Struct):
    format: int


class Header(_ExportLine, frozen=True, kw_only=True):
    """The first line of an export: the door, and the bundle that its scores belong to."""

    format: int = VERSION
    door: str
    bundle: str  # Its ID. An export holds the attempts of one bundle, since scores belong to it.
    recipe: str
    representation: Step
    threshold: float
    false_accept_rate: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    calibration: Calibration
    unrecognised: int | None = None  # Faces left out, since nobody knows whose they were.


class Usage(msgspec.Struct, frozen=True):
    """What a stretch of time cost. Processor seconds are those of the recognition process."""

    seconds: Annotated[float, msgspec.Meta(ge=0)]
    processor_seconds: float
    watts: float | None


class TrialAttempt(_ExportLine, frozen=True, kw_only=True, tag="attempt"):
    """One attempt at the door, with its outcome and what was measured."""

    time: datetime
    claimed: str  # An opaque ID.
    kind: Literal["genuine", "impostor", "spoof"] = "genuine"  # The tester's mark.
    actor: str | None = None  # Who staged it: their ID if they are enrolled, or any label.
    outcome: Literal["granted", "denied", "refused"]  # Refused: no face was good enough to judge.
    reason: str | None = None
    score: float | None = None
    live_probability: float | None = None
    seconds: Annotated[float, msgspec.Meta(ge=0)]  # From the claim to the outcome.
    frames: int = 0
    quality: dict[str, float] = {}  # Means over the frames. `brightness` is the light.
    stages: dict[str, float] = {}  # Mean seconds that each stage took for a frame.
    hardware: str | None = None
    power_sensor: str | None = None
    usage: Usage | None = None  # From the claim to the outcome.
    rest: Usage | None = None  # The last stretch before it with nobody in view.
    celsius: float | None = None
    throttling: list[str] | None = None  # The firmware's causes, just after the outcome.
    features: Features = {}


class Enrolment(_ExportLine, frozen=True, kw_only=True):
    """The features of a consenting person's enrolment."""

    person: str
    features: Features


def write_export(
    path: Path,
    header: Header,
    records: Iterable[TrialAttempt | Enrolment],
    passphrase: str | None = None,
) -> None:
    lines = (msgspec.json.encode(record) + b"\n" for record in chain([header], records))
    if passphrase is not None:
        write_archive(path, _ENCRYPTED, passphrase, lines)
    elif path.exists():
        raise FacegateError(f"{path} exists", "choose another name, or delete it first")
    else:
        write_atomic(path, lines)


def read_export(
    path: Path, passphrase: Callable[[], str]
) -> tuple[Header, list[TrialAttempt], list[Enrolment]]:
    """Read an export. `passphrase` is called only if it is encrypted."""
    data = read_limited(path, SIZE_LIMIT, "a trial export").removeprefix(b"\xef\xbb\xbf")
    if data.startswith(_ENCRYPTED.magic):
        data = b"".join(read_archive(path, _ENCRYPTED, passphrase()))
    lines = ((number, line) for number, line in enumerate(data.splitlines(), 1) if line.strip())
    number, line = next(lines, (1, b""))
    decoder = msgspec.json.Decoder(TrialAttempt | Enrolment)
    records = []
    try:
        if (version := msgspec.json.decode(line, type=_Versioned).format) != VERSION:
            raise FacegateError(f"{path} is a trial export of format {version}", "upgrade facegate")
        header = msgspec.json.decode(line, type=Header)
        for number, line in lines:  # noqa: B007
            records.append(decoder.decode(line))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise FacegateError(
            f"{path}, line {number}, is not part of a trial export ({error})", "export it again"
        ) from None
    attempts = [record for record in records if isinstance(record, TrialAttempt)]
    return header, attempts, [record for record in records if isinstance(record, Enrolment)]
