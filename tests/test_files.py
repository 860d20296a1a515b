import io
import os
from typing import Literal

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facegate import FacegateError
from facegate.files import ensure_file, is_locked, locked, read_limited, try_lock, write_atomic
from facegate.formats.csv_io import write_table
from facegate.formats.toml_io import read_toml
from facegate.signing import site_key
from facegate_trainer.evaluation.protocols.tables import read_table

COLUMNS = {"name": ("full name",), "card": ("card number",)}


class Lock(msgspec.Struct, forbid_unknown_fields=True):
    seconds: float = 5
    kind: Literal["strike", "magnet"] = "strike"


class Config(msgspec.Struct, forbid_unknown_fields=True):
    lock: Lock = msgspec.field(default_factory=Lock)


def test_a_write_that_fails_leaves_the_old_file_and_no_draft(tmp_path):
    def pieces():
        yield b"new"
        raise OSError(28, "No space left on device")

    path = tmp_path / "file"
    write_atomic(path, b"old")
    with pytest.raises(OSError, match="No space"):
        write_atomic(path, pieces())
    assert [(each, each.read_bytes()) for each in tmp_path.iterdir()] == [(path, b"old")]


def test_the_signing_key_is_made_once_for_its_owner_alone(tmp_path):
    path = tmp_path / "keys" / "site.key"
    umask = os.umask(0)
    try:
        first = site_key(path)
    finally:
        os.umask(umask)
    assert path.stat().st_mode & 0o077 == path.parent.stat().st_mode & 0o077 == 0
    assert site_key(path).private_bytes_raw() == first.private_bytes_raw()


def test_a_damaged_signing_key_is_not_replaced(tmp_path):
    (path := tmp_path / "site.key").write_bytes(b"damaged")
    with pytest.raises(FacegateError, match="recovery file"):
        site_key(path)
    assert path.read_bytes() == b"damaged"


def test_a_file_past_its_limit_is_refused(tmp_path):
    (path := tmp_path / "file").write_bytes(bytes(11))
    assert read_limited(path, 11, "a test") == bytes(11)
    with pytest.raises(FacegateError, match="limit for a test"):
        read_limited(path, 10, "a test")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[lock]\nsecnds = 3", "unknown key `secnds` in lock: did you mean `seconds`"),
        ("seconds = 3", r"belongs under \[lock\]"),
        ("[lock]\nkind = 'bolt'", "choose from 'magnet', 'strike'"),
        ("[lock]\nseconds = 'three'", "lock.seconds: Expected `float`"),
        ("[lock", "not valid TOML"),
        ("a = " + "[" * 100_000, "nests too deeply|not valid TOML"),
    ],
    ids=range(6),
)
def test_toml_errors_say_what_to_change(tmp_path, text, message):
    (path := tmp_path / "config.toml").write_text(text)
    with pytest.raises(FacegateError, match=message):
        read_toml(path, Config)


def test_toml_saved_on_windows_reads_the_same(tmp_path):
    (path := tmp_path / "config.toml").write_bytes(b"\xef\xbb\xbf[lock]\r\nseconds = 3\r\n")
    assert read_toml(path, Config).lock.seconds == 3


@pytest.mark.parametrize(
    "text",
    [
        "name,card\nZoë,007\n",
        "\ufeffName;Card Number\r\nZoë;007\r\n;\r\n",
        "Staff, January\n\nFULL_NAME\tcard\n Zoë \t007",
        'sep=;\n"card";"name";\n"007";"Zoe\u0308";\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    rows = read_table(text.encode(), COLUMNS, ["name"])
    assert [row.cells for row in rows] == [{"name": "Zoë", "card": "007"}]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"who,card\nZoe,1\n", "no header row with `name`"),
        (b"name,Full name\na,b\n", "two columns for `name`"),
        (b"name,card\nDoe, Jane,1\n", "row 2: more cells than headings"),
        (b'name,card\n"Zoe,1\nAda,2\n', "unclosed quote"),
        ("name\nZoë\n".encode("cp1252"), r"not UTF-8 text \(line 2\)"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(data, message):
    with pytest.raises(FacegateError, match=message):
        read_table(data, COLUMNS, ["name"])


@given(st.text("=+-@'\",;a1", min_size=1))
def test_text_stays_text_in_a_spreadsheet_and_comes_back_whole(name):
    stream = io.StringIO(newline="")
    write_table(stream, ["name", "card"], [[name, "1"]])
    assert stream.getvalue().splitlines()[1].removeprefix('"')[0] not in "=+-@"
    assert read_table(stream.getvalue().encode(), COLUMNS, ["name"])[0]["name"] == name


def test_a_lock_keeps_others_out_until_it_is_left(tmp_path):
    path = tmp_path / "lock"
    assert not is_locked(path)
    with locked(ensure_file(path), FacegateError("first")):
        assert is_locked(path, exclusively=True)
        with pytest.raises(FacegateError, match="second"), locked(path, FacegateError("second")):
            pass
    shared = try_lock(path, shared=True)
    assert (is_locked(path), is_locked(path, exclusively=True)) == (True, False)
    os.close(shared)
    assert not is_locked(path)
