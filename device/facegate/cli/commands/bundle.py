"""`facegate bundle`: see, update and roll back the bundle."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from facegate.cli.dispatch import Commands
from facegate.cli.shared import actor, note, open_roster
from facegate.text import count

if TYPE_CHECKING:
    from facegate.matching.bundle import Bundle


def register(commands: Commands) -> None:
    parser = commands.add_parser("bundle", help="see, update or roll back the bundle")
    parser.set_defaults(run=_show)
    actions = parser.add_subparsers(title="actions", metavar="ACTION")
    actions.add_parser("show", help="describe the bundle in use and the one before (the default)")
    install = actions.add_parser("install", help="use a new bundle, and rebuild every template")
    install.add_argument("file", type=Path)
    install.add_argument(
        "--repin", action="store_true", help="trust this bundle's signer instead of the pinned one"
    )
    rollback = actions.add_parser("rollback", help="go back to the bundle before this one")
    rollback.set_defaults(file=None)
    for action in (install, rollback):
        action.add_argument(
            "--re-enrol",
            action="store_true",
            help="if it has another face network, delete every template: all must enrol again",
        )
        action.set_defaults(run=_change)


def _show(args: argparse.Namespace) -> int:
    with open_roster(args) as roster:
        print(f"In use:   {_describe(roster.bundles.current())}")
        previous = roster.bundles.previous()
    print(f"Previous: {_describe(previous) if previous else 'none'}")
    return 0


def _change(args: argparse.Namespace) -> int:
    from facegate.matching.bundle import Bundle
    from facegate.operations.bundles import install, rollback

    with open_roster(args) as roster:
        if args.file:
            new = Bundle.read(args.file)
            outcome = install(roster, new, actor=actor(), repin=args.repin, re_enrol=args.re_enrol)
        else:
            outcome = rollback(roster, actor=actor(), re_enrol=args.re_enrol)
        bundle = roster.bundles.current()
    print(f"In use: {_describe(bundle)}")
    if outcome.deleted:
        print(f"Deleted {count(outcome.deleted, 'template')}: those people must enrol again.")
    else:
        print(f"Rebuilt {count(outcome.rebuilt, 'template')}.")
    if not bundle.liveness:
        note("This bundle has no spoof check: a door refuses it unless its door.toml allows that.")
    return 0


def _describe(bundle: "Bundle") -> str:
    from facegate.signing import fingerprint

    facts = [bundle.id, f"recipe {bundle.recipe}", f"signed by {fingerprint(bundle.signer)}"]
    facts.append("with a spoof check" if bundle.liveness else "no spoof check")
    if bundle.personal:
        facts.append("personal data, stored encrypted")
    return ", ".join(facts)
