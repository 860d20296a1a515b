"""`facegate settings`: how long things are kept, and whether consent is required."""

import argparse
from typing import cast

from facegate import site_time
from facegate.cli.dispatch import Commands
from facegate.cli.shared import actor, open_roster


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "settings",
        help="see or set retention and consent",
        epilog="A running door deletes what has expired, once its clock is trusted.",
        argument_default=argparse.SUPPRESS,
    )
    for kept, meaning in (("template", "faces this long after enrolment"), ("log", "log entries")):
        parser.add_argument(
            f"--{kept}-days", type=days, metavar="DAYS", help=f"delete {meaning}, or `never`"
        )
    parser.add_argument("--log-entries", type=int, metavar="N", help="the most that the log holds")
    parser.add_argument(
        "--require-consent",
        action=argparse.BooleanOptionalAction,
        help="enrol no face without a date of consent",
    )
    parser.add_argument(
        "--expire-now",
        action="store_true",
        default=False,
        help="delete what has expired, on your word that the clock is right",
    )
    parser.set_defaults(run=run)


def days(text: str) -> int | None:
    return None if text.lower() == "never" else int(text)


def run(args: argparse.Namespace) -> int:

    from msgspec.structs import asdict

    from facegate.operations.settings import Changes, change, expire

    given = {
        field: value for field, value in vars(args).items() if field in Changes.__annotations__
    }
    with open_roster(args) as roster:
        settings = change(roster, cast(Changes, given), actor=actor())
        if args.expire_now:
            expire(roster, site_time.now(), actor=actor())
    for field, value in asdict(settings).items():
        shown = ("no", "yes")[value] if isinstance(value, bool) else value or "never"
        print(f"{field.replace('_', '-'):<16} {shown}")
    return 0
