"""`facegate key`: this machine's vault key, and the recovery file of the site's signing key."""

import argparse
from pathlib import Path

from facegate.cli.dispatch import Commands
from facegate.cli.shared import (
    actor,
    add_passphrase_option,
    note,
    open_roster,
    passphrase,
    print_json,
)


def register(commands: Commands) -> None:
    parser = commands.add_parser("key", help="rotate the vault's key; save or recover the site's")
    parser.add_argument("--json", action="store_true", help="say where the key is, as JSON")
    parser.set_defaults(run=_show)
    actions = parser.add_subparsers(title="actions", metavar="ACTION")
    actions.add_parser("show", help="say where the vault's key is (the default)")
    rotate = actions.add_parser("rotate", help="encrypt everything under new keys")
    rotate.set_defaults(run=_rotate)
    for word, action, meaning in (
        ("save-recovery", _save, "write the site's signing key to a file, under a passphrase"),
        ("recover", _recover, "put the site's signing key back from its recovery file"),
    ):
        parser = actions.add_parser(word, help=meaning)
        parser.add_argument("file", type=Path, help="the recovery file")
        parser.add_argument("--key", type=Path, help="the signing key, if not in its usual place")
        add_passphrase_option(parser)
        parser.set_defaults(run=action)


def _show(args: argparse.Namespace) -> int:
    from facegate.operations import keys

    with open_roster(args) as roster:
        bound, copied = keys.hardware_bound(roster), keys.copied(roster)
    if args.json:
        print_json({"hardware_bound": bound})
    else:
        print(_describe(hardware_bound=bound))
    if copied:
        note("This folder is a copy, and shares the original's keys: run `facegate key rotate`.")
    return 0


def _rotate(args: argparse.Namespace) -> int:
    from facegate.operations import keys

    bound = keys.rotate(args.state, actor=actor())
    print(f"Everything is under new keys. {_describe(hardware_bound=bound)}")
    return 0


def _describe(*, hardware_bound: bool) -> str:
    if hardware_bound:
        return "The vault is bound to this Pi: its SD card opens in no other."
    return "The vault's key is a file in the state folder: whoever has the disk can read it all."


def _save(args: argparse.Namespace) -> int:
    from facegate.operations import keys
    from facegate.signing import site_key_path

    path, secret = args.key or site_key_path(), passphrase(args, new=True)
    name = keys.save_recovery(args.state, path, args.file, secret, actor=actor())
    print(f"Saved signing key {name} to {args.file}. Keep it away from this machine.")
    return 0


def _recover(args: argparse.Namespace) -> int:
    from facegate.operations import keys
    from facegate.signing import site_key_path

    path = args.key or site_key_path()
    name = keys.recover(args.state, args.file, path, passphrase(args, new=False), actor=actor())
    print(f"Signing key {name} is at {path}.")
    return 0
