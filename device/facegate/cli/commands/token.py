"""`facegate token`: bearer tokens for the REST API."""

from argparse import ArgumentParser

from facegate.cli.actions import Actions
from facegate.cli.shared import note, print_table
from facegate.formats.moments import local_time
from facegate.operations.auth import tokens
from facegate.records import Roster


def token_command(parser: ArgumentParser) -> None:
    actions = Actions(parser)
    actions.add("list", _list, default=True)
    actions.add("add", tokens.add, then=lambda *_: note(tokens.SHOWN_ONCE))
    actions.add("remove", tokens.remove)


def _list(roster: Roster) -> None:
    """List the tokens."""
    rows = [(t.name, t.role, t.maker or "", local_time(t.made)) for t in tokens.issued(roster)]
    empty = "No tokens yet: `facegate token add NAME --role ROLE` makes one."
    print_table(("NAME", "ROLE", "MADE BY", "MADE"), rows, empty)
