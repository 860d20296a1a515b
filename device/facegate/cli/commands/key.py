"""`facegate key`: this machine's vault key, and the recovery file of the site's signing key."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Annotated

from facegate.cli.actions import Actions, AskPassphrase
from facegate.cli.shared import note, print_json
from facegate.formats.fields import Option
from facegate.operations import keys
from facegate.records import Roster
from facegate.signing import site_key_path

_File = Annotated[Path, Option("the recovery file")]
_Key = Annotated[Path | None, Option("the signing key, if not in its usual place")]
_WHERE = {  # By whether the vault is bound to the hardware.
    True: "The vault is bound to this Pi: its SD card opens in no other.",
    False: "The vault's key is a file in the state folder: whoever has the disk can read it all.",
}


def key_command(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="say where the key is, as JSON")
    actions = Actions(parser)
    actions.add("show", _show, default=True)
    actions.add("rotate", _rotate)
    actions.add("save-recovery", _save)
    actions.add("recover", _recover)


def _show(roster: Roster, args: Namespace) -> None:
    """Say where the vault's key is."""
    key = keys.status(roster)
    if args.json:
        print_json({"hardware_bound": key.bound})
    else:
        print(_WHERE[key.bound])
    if key.copied:
        note("This folder is a copy, and shares the original's keys: run `facegate key rotate`.")


def _rotate(state: Path, *, actor: str) -> None:
    """Encrypt everything under new keys."""
    print(f"Everything is under new keys. {_WHERE[keys.rotate(state, actor=actor)]}")


def _save(
    state: Path, file: _File, ask_passphrase: AskPassphrase, actor: str, *, key: _Key = None
) -> None:
    """Write the site's signing key to a file, under a passphrase."""
    secret = ask_passphrase(new=True)
    name = keys.save_recovery(state, key or site_key_path(), file, secret, actor=actor)
    print(f"Saved signing key {name} to {file}. Keep it away from this machine.")


def _recover(
    state: Path, file: _File, ask_passphrase: AskPassphrase, actor: str, *, key: _Key = None
) -> None:
    """Put the site's signing key back from its recovery file."""
    key = key or site_key_path()
    name = keys.recover(state, file, key, ask_passphrase(new=False), actor=actor)
    print(f"Signing key {name} is at {key}.")
