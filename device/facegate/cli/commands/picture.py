"""`facegate picture`: save the picture of a denial or an alarm."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Annotated

from facegate.cli.actions import derive
from facegate.errors import FacegateError
from facegate.files import write_atomic
from facegate.formats.fields import Option
from facegate.operations import pictures
from facegate.records import Roster


def picture_command(parser: ArgumentParser) -> None:
    derive(parser, _save)


def _save(
    roster: Roster,
    picture: Annotated[str, Option("as `facegate log` prints it, after `picture_id=`")],
    file: Annotated[Path, Option("the JPEG to write")],
    actor: str,
) -> None:
    if file.exists():
        raise FacegateError(f"{file} exists", "choose another name")
    write_atomic(file, pictures.view(roster, picture, actor=actor))
    print(f"Saved {file}. This copy is not sealed and does not expire, so delete it after use.")
