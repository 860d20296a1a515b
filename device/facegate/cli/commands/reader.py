"""`facegate reader`: give OSDP readers this door's key."""

import argparse
from pathlib import Path

from facegate.cli.dispatch import Commands
from facegate.errors import FacegateError


def register(commands: Commands) -> None:
    parser = commands.add_parser("reader", help="pair an OSDP reader")
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    summary = "give the OSDP readers of door.toml, in install mode, a secret key"
    pair = actions.add_parser("pair", help=summary, description=summary)
    pair.add_argument("--config", type=Path, metavar="FILE", help="default: the installed door's")
    pair.set_defaults(run=_pair)


def _pair(args: argparse.Namespace) -> int:
    from facegate.daemon.client import DoorClient
    from facegate.daemon.config import load_config
    from facegate.hardware.readers.opening import pair_reader, reader_name
    from facegate.hardware.settings import OsdpSettings

    readers = [each for each in load_config(args.config).readers if isinstance(each, OsdpSettings)]
    if not readers:
        raise FacegateError("door.toml has no OSDP reader", 'add [[readers]] with type = "osdp"')
    if DoorClient(args.state).running():
        raise FacegateError(
            "the door is using the reader", "run `sudo systemctl stop facegate` first"
        )
    for reader in readers:
        pair_reader(reader)
        print(f"The {reader_name(reader)} now has the key in {reader.key_file}.")
    return 0
