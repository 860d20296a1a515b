"""`facegate doctor`: check the door, and say how to fix what is wrong."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from facegate.access.commands import OWN_DOOR
from facegate.cli.actions import CONFIG, Json, derive
from facegate.cli.shared import print_json
from facegate.daemon.ipc.control_messages import Level


def doctor_command(parser: ArgumentParser) -> None:
    derive(parser, examine)
    parser.add_argument("--config", type=Path, metavar="FILE", help=CONFIG)
    parser.set_defaults(door=OWN_DOOR)


def examine(args: Namespace, actor: str, *, json: Json = False) -> int:
    """Check a door's camera, relay, reader, clock, key and more; exit 1 on a fault."""
    from facegate.install.doctor import checks_at

    found = checks_at(args.state, args.door, args.config, actor=actor)
    if json:
        print_json(found)
    else:
        for check in found:
            level = check.level.upper() if check.level is Level.FAULT else check.level
            print(f"{level:<9}{check.name:<12}{check.finding}")
            if check.remedy:
                print(f"{'':<21}Fix: {check.remedy}")
    return int(any(check.level is Level.FAULT for check in found))
