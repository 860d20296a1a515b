"""`facegate token`: bearer tokens for the REST API."""

import argparse

from facegate.cli.commands.console import ROLES
from facegate.cli.dispatch import Commands
from facegate.cli.shared import actor, note, open_roster, print_table


def register(commands: Commands) -> None:
    parser = commands.add_parser("token", help="give another system access to the REST API")
    parser.set_defaults(run=_list)
    actions = parser.add_subparsers(title="actions", metavar="ACTION")
    actions.add_parser("list", help="list the tokens (the default)")
    add = actions.add_parser("add", help="make a token, and print it")
    add.add_argument("name", help="what the log will call it")
    add.add_argument("--role", required=True, type=str.lower, choices=ROLES)
    add.set_defaults(run=_add)
    remove = actions.add_parser("remove", help="revoke a token, at once")
    remove.add_argument("name")
    remove.set_defaults(run=_remove)


def _list(args: argparse.Namespace) -> int:
    from facegate.operations.auth import tokens
    from facegate.operations.log import local_time

    with open_roster(args) as roster:
        rows = [(t.name, t.role, t.maker or "-", local_time(t.made)) for t in tokens.issued(roster)]
    if rows:
        print_table(("NAME", "ROLE", "MADE BY", "MADE"), rows)
    else:
        print("No tokens yet: `facegate token add NAME --role ROLE` makes one.")
    return 0


def _add(args: argparse.Namespace) -> int:
    from facegate.operations.auth import tokens
    from facegate.records.credentials import Role

    with open_roster(args) as roster:
        print(tokens.add(roster, args.name, Role(args.role), actor=actor()))
    note("Keep this token secret. It cannot be shown again.")
    return 0


def _remove(args: argparse.Namespace) -> int:
    from facegate.operations.auth import tokens

    with open_roster(args) as roster:
        tokens.remove(roster, args.name, actor=actor())
    print(f"Removed {args.name}. Its token no longer works.")
    return 0
