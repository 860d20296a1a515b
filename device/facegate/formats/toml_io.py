"""Reading a TOML file into a typed struct, with errors in TOML's own terms."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from facegate.errors import FacegateError
from facegate.files import decode_text, read_limited

T = TypeVar("T")

# The parser's time and memory grow with the square of a dotted key's length, and it keeps about a
# kilobyte for each part of every key.
MAX_TOML_BYTES = 256 * 2**10
_MAX_KEY_PARTS = 8
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
# A key follows the start of a line, a bracket, a brace or a comma.
_LONG_KEY = re.compile(
    rf"(?:^|[\[{{,])[ \t]*+(?:{_KEY_PART}[ \t]*+\.[ \t]*+){{{_MAX_KEY_PARTS}}}", re.MULTILINE
)


def read_toml(path: Path, kind: type[T]) -> T:
    """A TOML file as the struct `kind`, which should forbid unknown fields."""
    text = decode_text(read_limited(path, MAX_TOML_BYTES, "a TOML file"), path)
    if _LONG_KEY.search(text):
        raise FacegateError(
            f"{path} has a dotted key of over {_MAX_KEY_PARTS} parts",
            "check that it is the right file",
        )
    try:
        return msgspec.toml.decode(text, type=kind)
    except msgspec.ValidationError as error:
        raise FacegateError(f"{path}: {_explain(str(error), kind)}") from None
    except msgspec.DecodeError as error:
        raise FacegateError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise FacegateError(f"{path} nests too deeply", "check that it is the right file") from None


def _explain(message: str, kind: type) -> str:
    """Reword msgspec's complaint in TOML's terms, suggesting a key where one is unknown."""
    from difflib import get_close_matches

    problem, _, place = message.partition(" - at `$")
    place = place.strip(".`")
    where = re.sub(r"\[(\d+)\]", lambda index: f" number {int(index[1]) + 1}", place)
    section = re.sub(r"\[[^]]*\]", "", place)
    keys = list(_keys(msgspec.inspect.type_info(kind), ""))
    unknown = re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL)
    if unknown is None:
        problem = problem.replace("Object missing required field", "missing key")
        at = (choices for table, key, choices in keys if f"{table}.{key}".lstrip(".") == section)
        if allowed := ", ".join(dict.fromkeys(repr(each) for choices in at for each in choices)):
            problem = f"{problem.replace('enum ', '')}: choose from {allowed}"
        return f"{where}: {problem}" if where else problem
    here = sorted({key for table, key, _ in keys if table == section})
    elsewhere = [table for table, key, _ in keys if key == unknown[1]]
    if elsewhere and elsewhere[0] != section:
        hint = f"it belongs under [{elsewhere[0]}]" if elsewhere[0] else "it belongs at the top"
    elif close := get_close_matches(unknown[1].lower(), here, n=1):
        hint = f"did you mean `{close[0]}`?"
    else:
        hint = f"the keys are {', '.join(here)}"
    return f"unknown key `{unknown[1]}`{f' in {where}' if where else ''}: {hint}"


def _keys(info: "msgspec.inspect.Type", table: str) -> Iterator[tuple[str, str, Sequence[object]]]:
    """Every (table, key) that a type allows, with the key's values if they are few."""
    types = msgspec.inspect
    if isinstance(info, types.StructType):
        if info.tag_field:
            yield table, info.tag_field, [info.tag]
        for field in info.fields:
            yield table, field.encode_name, _choices(field.type)
            yield from _keys(field.type, f"{table}.{field.encode_name}".lstrip("."))
    elif isinstance(info, types.UnionType):
        for member in info.types:
            yield from _keys(member, table)
    elif isinstance(info, types.CollectionType):
        yield from _keys(info.item_type, table)
    elif isinstance(info, types.DictType):
        yield from _keys(info.value_type, table)
    elif isinstance(info, types.Metadata):
        yield from _keys(info.type, table)


def _choices(info: "msgspec.inspect.Type") -> Sequence[object]:
    if isinstance(info, msgspec.inspect.EnumType):
        return [member.value for member in info.cls]
    return info.values if isinstance(info, msgspec.inspect.LiteralType) else ()
