"""`facegate reader`: set up the keys of OSDP links, to readers and to a panel."""

from argparse import ArgumentParser
from pathlib import Path

from facegate.cli.actions import Actions, Config
from facegate.daemon.client import DoorClient
from facegate.daemon.config import load_config
from facegate.errors import FacegateError
from facegate.hardware.readers.opening import reader_name, require_osdp
from facegate.hardware.settings import OsdpSettings


def reader_command(parser: ArgumentParser) -> None:
    actions = Actions(parser)
    actions.add("pair", _pair)
    actions.add("pair-panel", _pair_panel)


def _pair(state: Path, *, config: Config = None) -> None:
    """Give the OSDP readers of door.toml, in install mode, a secret key."""
    readers = [each for each in load_config(config).readers if isinstance(each, OsdpSettings)]
    if not readers:
        raise FacegateError("door.toml has no OSDP reader", 'add [[readers]] with type = "osdp"')
    _require_usable(state)
    from facegate.hardware.readers.osdp import pair

    for reader in readers:
        pair(reader)
        print(f"The {reader_name(reader)} now has the key in {reader.key_file}.")


def _pair_panel(state: Path, *, config: Config = None) -> None:
    """Wait in install mode for the panel to set a secret key."""
    if (panel := load_config(config).panel) is None:
        raise FacegateError("door.toml has no panel in use", "add [panel], and leave shadow mode")
    _require_usable(state)
    from facegate.hardware.osdp_peripheral import pair

    print(f"Waiting two minutes for the panel to key address {panel.address}.", flush=True)
    pair(panel)
    print(f"The panel's key is in {panel.key_file}.")


def _require_usable(state: Path) -> None:
    require_osdp()
    if DoorClient(state).running():
        raise FacegateError("the port is in use", "run `sudo systemctl stop facegate` first")
