"""`facegate doctor`: check the door, and say how to fix what is wrong."""

import argparse

from facegate.cli.dispatch import Commands
from facegate.cli.shared import add_config_option, print_json


def register(commands: Commands) -> None:
    summary = "check the camera, relay, reader, clock, key and more; exit 1 on a fault"
    parser = commands.add_parser("doctor", help=summary, description=summary)
    add_config_option(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from facegate.install.doctor import Level, checks

    found = checks(args.state, args.config)
    if args.json:
        print_json(found)
    else:
        for check in found:
            level = check.level.upper() if check.level is Level.FAULT else check.level
            print(f"{level:<9}{check.name:<12}{check.finding}")
            if check.remedy:
                print(f"{'':<21}Fix: {check.remedy}")
    return int(any(check.level is Level.FAULT for check in found))
