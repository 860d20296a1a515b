"""`facegate settings`: how long things are kept, and whether consent is required."""

from argparse import ArgumentParser, Namespace
from typing import Annotated

from msgspec.structs import asdict

from facegate import site_time
from facegate.cli.actions import add_options, derive, given_options
from facegate.formats.fields import Option
from facegate.operations.settings import Changes, change, expire
from facegate.records import Roster

ExpireNow = Annotated[bool, Option("delete what has expired, on your word that the clock is right")]


def settings_command(parser: ArgumentParser) -> None:
    parser.epilog = "A running door deletes what has expired, once its clock is trusted."
    add_options(parser, Changes)
    derive(parser, _settings)


def _settings(
    roster: Roster, *, args: Namespace, actor: str, expire_now: ExpireNow = False
) -> None:
    settings = change(roster, given_options(args, Changes), actor=actor)
    if expire_now:
        expire(roster, site_time.now(), actor=actor)
    for field, value in asdict(settings).items():
        shown = ("no", "yes")[value] if isinstance(value, bool) else value or "never"
        print(f"{field.replace('_', '-'):<17} {shown}")
