"""The fields of a request: a function's parameters, or the keys of a TypedDict.

A field's annotation is its whole declaration. The type says how text from a command line or a
form is read, a `msgspec.Meta` limits it in a REST body, and an `Option` describes it for `--help`:

    uses: Annotated[int | None, Meta(ge=1), Option("how often it works", "N")] = None
"""

import inspect
from collections.abc import Callable, Sequence
from datetime import date
from enum import StrEnum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from msgspec import Meta

from facegate.errors import FacegateError
from facegate.formats.dates import parse_date, today

Text = Annotated[str, Meta(min_length=1, max_length=200)]
REQUIRED = inspect.Parameter.empty  # The default of a parameter that has none.

_MAX_DIGITS = 15


class Option(NamedTuple):
    """How a command takes a field."""

    help: str | None = None
    metavar: str | None = None
    flag: str | None = None  # Such as `--from`, where that is not the field's name.
    none: str | None = None  # The word that clears it, such as `never`.
    repeated: bool = False  # A list is given as one option for each item, and not with commas.
    secret: bool = False  # It is asked for, since arguments are not secret.
    file: bool = False  # A command takes the name of a file that holds it.


class Field(NamedTuple):
    """One thing that a request may give. `kind` is its type, without None or annotations."""

    name: str
    annotation: Any
    default: Any
    by_name: bool  # It follows the `*` of a signature, or is a key.
    kind: Any
    nullable: bool
    option: Option

    @property
    def many(self) -> bool:
        return get_origin(self.kind) in (list, Sequence)

    @property
    def choices(self) -> list[str] | None:
        if get_origin(self.kind) is Literal:
            return list(get_args(self.kind))
        is_enum = isinstance(self.kind, type) and issubclass(self.kind, StrEnum)
        return [member.value for member in self.kind] if is_enum else None

    def parse(self, text: str | list[str]) -> Any:
        """The value that typed text stands for. A list may be one text, with commas."""
        if self.many:
            item = _field(self.name, get_args(self.kind)[0])
            parts = filter(str.strip, text.split(",")) if isinstance(text, str) else text
            return [item.parse(part) for part in parts]
        assert isinstance(text, str)
        if self.kind is date:
            return read_date(text)
        if self.kind is int and not (text.isdecimal() and len(text) <= _MAX_DIGITS):
            raise FacegateError(f"{text[:20]!r} is not a whole number", "correct it")
        if self.choices and text not in self.choices:
            raise FacegateError(f"there is no such {self.name}", f"use {', '.join(self.choices)}")
        try:
            return text if get_origin(self.kind) is Literal else self.kind(text)
        except ValueError:
            raise FacegateError(f"{text[:20]!r} is not a number", "correct it") from None


def read_date(text: str) -> date:
    return today() if text.lower() == "today" else parse_date(text)


def parameters(function: Callable[..., object]) -> list[Field]:
    return [
        _field(each.name, each.annotation, each.default, each.kind is each.KEYWORD_ONLY)
        for each in inspect.signature(function).parameters.values()
    ]


def keys(typed_dict: type) -> list[Field]:
    return [_field(name, annotation) for name, annotation in typed_dict.__annotations__.items()]


def _field(name: str, annotation: Any, default: Any = REQUIRED, by_name: bool = True) -> Field:
    kind, nullable, option = annotation, False, Option()
    while (origin := get_origin(kind)) in (Annotated, Union, UnionType):
        kind, *rest = get_args(kind)  # Of a union, text is read as the first type.
        if origin is Annotated:
            option = next((each for each in rest if isinstance(each, Option)), option)
        nullable = nullable or NoneType in rest
    return Field(name, annotation, default, by_name, kind, nullable, option)
