"""`facegate reader`: set up the keys of OSDP links, to readers and to a panel."""

import argparse
from pathlib import Path

from facegate.cli.dispatch import Commands
from facegate.errors import FacegateError


def register(commands: Commands) -> None:
    parser = commands.add_parser("reader", help="pair an OSDP reader, or a panel")
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    for word, run, summary in (
        ("pair", _pair, "give the OSDP readers of door.toml, in install mode, a secret key"),
        ("pair-panel", _pair_panel, "wait in install mode for the panel to set a secret key"),
    ):
        action = actions.add_parser(word, help=summary, description=summary)
        action.add_argument(
            "--config", type=Path, metavar="FILE", help="default: the installed door's"
        )
        action.set_defaults(run=run)


def _pair(args: argparse.Namespace) -> int:
    from facegate.daemon.config import load_config
    from facegate.hardware.readers.opening import pair_reader, reader_name
    from facegate.hardware.settings import OsdpSettings

    readers = [each for each in load_config(args.config).readers if isinstance(each, OsdpSettings)]
    if not readers:
        raise FacegateError("door.toml has no OSDP reader", 'add [[readers]] with type = "osdp"')
    _require_stopped(args.state)
    for reader in readers:
        pair_reader(reader)
        print(f"The {reader_name(reader)} now has the key in {reader.key_file}.")
    return 0


def _pair_panel(args: argparse.Namespace) -> int:
    from facegate.daemon.config import load_config
    from facegate.hardware.panel import pair_panel

    if (panel := load_config(args.config).panel) is None:
        raise FacegateError("door.toml has no panel in use", "add [panel], and leave shadow mode")
    _require_stopped(args.state)
    print(f"Waiting two minutes for the panel to key address {panel.address}.", flush=True)
    pair_panel(panel)
    print(f"The panel's key is in {panel.key_file}.")
    return 0


def _require_stopped(state: Path) -> None:
    from facegate.daemon.client import DoorClient

    if DoorClient(state).running():
        raise FacegateError("the port is in use", "run `sudo systemctl stop facegate` first")
