"""Reading a TOML file into a typed struct, with errors in TOML's own terms, and editing one."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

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


def edited_toml(path: Path, old: T, new: T) -> str:
    """The text of a file that reads as `old`, changed to read as `new`, a struct of tables.

    Comments and layout stay. What is taken out becomes a comment, so that nothing typed is lost.
    """
    import tomlkit

    text = decode_text(path.read_bytes(), path)
    before = msgspec.to_builtins(old)
    with suppress(ValueError, AttributeError, msgspec.DecodeError):
        for name, table in msgspec.to_builtins(new).items():
            if table != before[name]:
                document = tomlkit.parse(text)
                added = _edit_table(document.get(name), before[name], table)
                text = document.as_string() + ("\n" + tomlkit.dumps({name: added}) if added else "")
        if msgspec.toml.decode(text, type=type(new)) == new:
            return text
    raise FacegateError(
        f"{path} is laid out in a way that cannot be edited safely",
        "give each table a [heading] and each key one line, or make this change by hand",
    )


def _edit_table(written: Any, old: Any, new: Any) -> Any:
    """Edit a table, or an array of them, as tomlkit parsed it. Return what must be appended."""
    import tomlkit

    if isinstance(new, list | tuple):
        for table, settings in zip(written or (), old, strict=True):
            if settings not in new:
                _comment_out(table)
        return [_edit_table(None, None, settings) for settings in new if settings not in old]
    if new is None:
        return _comment_out(written)
    changed = {key: value for key, value in new.items() if (value != old[key] if old else value)}
    if written is None:
        return changed
    for key, value in changed.items():
        if value is None:
            _comment_out(written.item(key))
        elif key in written:
            written[key] = value
    # New keys go first, since the comments at a table's end are about whatever follows it.
    fresh = {key: value for key, value in changed.items() if key not in written}
    written.value.body[:0] = tomlkit.parse(tomlkit.dumps(fresh)).body
    return None


def _comment_out(item: Any) -> None:
    item.trivia.indent += "# "
    if item.is_table():
        for key, each in item.value.body:
            if key:
                _comment_out(each)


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
