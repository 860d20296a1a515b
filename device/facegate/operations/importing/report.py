"""What an import would do or has done, and what stopped it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, NamedTuple, Self, TypeVar

import msgspec

from facegate.errors import FacegateError
from facegate.operations.importing.columns import Column
from facegate.records import PeopleError
from facegate.vault import VaultError

T = TypeVar("T")

MAX_PROBLEMS = 1000
_SHOWN = 50


class Difference(NamedTuple):
    """One of a person's details, or their `face`, as text. Nothing is the empty string."""

    field: str
    old: str
    new: str

    def __str__(self) -> str:
        return f"{self.field.replace('_', ' ')} {self.old or 'none'} -> {self.new or 'none'}"


_decode = msgspec.msgpack.Decoder(list[Difference]).decode


class ImportedChange(msgspec.Struct, frozen=True, gc=False):
    """What an import changes for one person. `person_id` is None for someone new."""

    name: str
    person_id: str | None
    packed: bytes  # The differences, in a fifth of the memory.

    @classmethod
    def of(cls, name: str, person_id: str | None, differences: list[Difference]) -> Self:
        return cls(name, person_id, msgspec.msgpack.encode(differences))

    @property
    def differences(self) -> list[Difference]:
        return _decode(self.packed)

    @property
    def shown(self) -> list[Difference]:
        """The differences, less those that a newcomer's `name` already gives."""
        named = () if self.person_id else ("name", "external_id")
        return [difference for difference in self.differences if difference.field not in named]


class HeldBack(NamedTuple):
    """Something that a row asks for, and the import does not do.

    If it has a `code`, `reason` is a question, and confirming that code answers yes.
    """

    row: int
    name: str
    reason: str
    code: str = ""

    def __str__(self) -> str:
        return f"row {self.row}, {self.name}: {self.reason}"


@dataclass(frozen=True)
class Listing(Generic[T]):
    """The first `items` of a `total`."""

    items: list[T]
    total: int

    @classmethod
    def of(cls, items: list[T], limit: int | None) -> Self:
        return cls(items[:limit], len(items))


@dataclass(frozen=True)
class ImportReport:
    """What an import has changed, or would change.

    `leavers` are those whom a sync suspends. `code` stands for this very set of changes.
    """

    columns: list[Column]
    added: Listing[ImportedChange]
    changed: Listing[ImportedChange]
    leavers: Listing[ImportedChange]
    held_back: Listing[HeldBack]
    questions: Listing[HeldBack]
    notes: Listing[str]
    unchanged: int
    enrolled: int
    many_leavers: bool
    code: str


class UnconfirmedImportError(PeopleError):
    """Nothing was imported, because the user has yet to agree to what `report` lists."""

    def __init__(self, cause: str, remedy: str, report: ImportReport) -> None:
        super().__init__(cause, remedy)
        self.args = (cause, remedy, report)  # What pickle passes to this constructor.
        self.report = report


class SheetError(PeopleError):
    """Nothing was imported. `errors` has each (row number, error)."""

    def __init__(self, errors: list[tuple[int, PeopleError]], columns: list[Column]) -> None:
        self.errors, self.columns = sorted(errors, key=lambda pair: pair[0]), columns
        lines = [f"  row {number}: {error}" for number, error in self.errors[:_SHOWN]]
        if len(errors) > _SHOWN:
            least = "at least " * (len(errors) == MAX_PROBLEMS)
            lines.append(f"  and {least}{len(errors) - _SHOWN} more")
        super().__init__("\n".join(["nothing was imported. Correct these and try again:", *lines]))
        self.args = (errors, columns)


class Problems:
    """Gathers the errors of every row, so that one round of corrections is enough."""

    def __init__(self) -> None:
        self.errors: list[tuple[int, PeopleError]] = []

    def add(self, row: int, error: FacegateError, about: str = "") -> None:
        if len(self.errors) < MAX_PROBLEMS:
            cause = f"{about}: {error.cause}" if about else error.cause
            self.errors.append((row, PeopleError(cause, error.remedy)))

    @contextmanager
    def noting(self, row: int) -> Iterator[None]:
        try:
            yield
        except VaultError:
            raise
        except FacegateError as error:
            self.add(row, error)
        except OSError as error:
            self.add(row, PeopleError(str(error)))
