"""Progress on standard error: a bar at a terminal, and one line for each stage elsewhere."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(items: Iterable[T], stage: str, total: int | None = None) -> Iterable[T]:
    if not sys.stderr.isatty():
        announce(stage)
        return items
    bar: Iterable[T] = tqdm(items, desc=stage, total=total)
    return bar


def announce(stage: str) -> None:
    print(stage, file=sys.stderr, flush=True)
