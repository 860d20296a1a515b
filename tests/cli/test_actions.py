"""Commands that are derived from signatures."""

import argparse
import subprocess
import sys
from collections.abc import Sequence
from datetime import date
from typing import Annotated, Literal, TypedDict

import pytest

from facegate.cli.actions import add_options, derive, given_options
from facegate.cli.main import _COMMANDS, main
from facegate.errors import FacegateError
from facegate.formats.fields import Option
from facegate.records.person import PlainDetails


def called_with(*argv):
    got = {}

    def command(
        name: str,
        numbers: Sequence[int] = (),
        *,
        start: Annotated[date | None, Option(flag="--from", none="none")] = date.min,
        kind: Literal["one", "two"] = "one",
        groups: Sequence[str] = (),
        rate: float = 1.0,
        dry_run: bool = False,
    ):
        got.update(name=name, numbers=numbers, start=start, kind=kind)
        got.update(groups=groups, rate=rate, dry_run=dry_run)

    derive(parser := argparse.ArgumentParser(), command)
    args = parser.parse_args(argv, argparse.Namespace(state=None))
    assert args.run(args) == 0
    return tuple(got.values())


def test_arguments_arrive_as_their_types():
    assert called_with("none") == ("none", (), date.min, "one", (), 1.0, False)
    options = "--from", "2027-01-31", "--kind", "TWO", "--groups", "a,b,", "--rate", "1e-3"
    assert called_with("Ann", "1", "2", *options, "--dry-run") == (
        ("Ann", [1, 2], date(2027, 1, 31), "two", ["a", "b"], 0.001, True)
    )
    assert called_with("Ann", "--from", "None")[2] is None


@pytest.mark.parametrize("bad", [["x"], ["9" * 5000], ["--rate", "fast"], ["--from", "soon"]])
def test_a_bad_value_is_refused_in_words(bad):
    with pytest.raises(FacegateError):
        called_with("Ann", *bad)


def test_a_change_holds_only_the_options_that_were_given():
    class Changes(TypedDict, total=False):
        days: Annotated[int | None, Option(none="never")]
        strict: bool

    add_options(parser := argparse.ArgumentParser(), Changes)
    assert given_options(parser.parse_args([]), Changes) == {}
    args = parser.parse_args(["--days", "never", "--no-strict"])
    assert given_options(args, Changes) == {"days": None, "strict": False}


@pytest.mark.parametrize("name", [name for names in _COMMANDS.values() for name in names])
def test_every_listed_command_has_help(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert f"facegate {name}" in capsys.readouterr().out


@pytest.mark.parametrize("asked", [[], ["settings"]])
def test_only_the_command_that_was_asked_for_is_loaded(asked):
    code = (
        "import atexit, sys; from facegate.cli.main import main;"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    command = [sys.executable, "-c", code, *asked, "--help"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    prefix = "facegate.cli.commands."
    assert [name.removeprefix(prefix) for name in loaded if name.startswith(prefix)] == asked


def test_an_empty_list_clears_nothing():
    add_options(parser := argparse.ArgumentParser(), PlainDetails)
    assert given_options(parser.parse_args(["--groups", "None"]), PlainDetails) == {"groups": []}
    with pytest.raises(FacegateError, match="say `none`"):
        given_options(parser.parse_args(["--groups", ""]), PlainDetails)
