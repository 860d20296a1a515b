"""Numbers from text and from NumPy's files."""

import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from facegate.arrays import Floats
from facegate_trainer.evaluation.errors import EvaluationError

MAX_ARRAY_BYTES = 2 * 2**30
NUMPY_SUFFIXES = (".npy", ".npz")

Array = np.typing.NDArray[Any]

_MISSING = ("", "na", "n/a", "#n/a", "none", "null")
_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")


class NumberReader:
    """Reads one file's numbers, which use a decimal point or a decimal comma throughout."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._point = self._decimal_comma = False
        self._first_comma = ""

    def read(self, cells: Sequence[str], line: int) -> Floats:
        """NaN for a cell that is empty or says that it has no value."""
        joined = "".join(cells)
        self._point |= "." in joined
        if "," not in joined:
            try:
                return np.array(cells, np.float64)
            except ValueError:
                pass
        return np.array([self._number(cell, line) for cell in cells])

    def finish(self) -> None:
        """Raise if the commas that were read as decimal may have marked thousands."""
        if self._first_comma and (self._point or not self._decimal_comma):
            raise EvaluationError(
                f"{self._first_comma} may hold a decimal comma or a thousands separator",
                "write every number with a decimal point and no separator",
            )

    def _number(self, cell: str, line: int) -> float:
        if is_missing(cell):
            return np.nan
        place = f"{self._path}, line {line}: `{cell[:40]}`"
        if "," in cell:
            self._first_comma = self._first_comma or place
            self._decimal_comma |= not _MAYBE_THOUSANDS.fullmatch(cell)
        try:
            return float(cell.replace(",", ".").replace("−", "-"))
        except ValueError:
            raise EvaluationError(
                f"{place} is not a number", "write one such as 0.25, or leave the cell empty"
            ) from None


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def read_arrays(path: Path) -> dict[str, Array]:
    """The arrays of an .npz file by name, or the one array of an .npy file. Never unpickles."""
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            _check_size(path, loaded.nbytes)
            return {"": np.array(loaded)}
        with loaded:
            _check_size(path, sum(member.file_size for member in loaded.zip.infolist()))
            return {name: np.asarray(loaded[name]) for name in loaded.files}
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error):
        raise EvaluationError(
            f"{path} is damaged, or holds Python objects, which are not safe to load",
            "save it again with numpy.savez, with text as `array.astype(str)`",
        ) from None


def _check_size(path: Path, size: int) -> None:
    if size > MAX_ARRAY_BYTES:
        raise EvaluationError(
            f"{path} holds over {MAX_ARRAY_BYTES >> 30} GB, which is the limit",
            "evaluate fewer people at a time",
        )
