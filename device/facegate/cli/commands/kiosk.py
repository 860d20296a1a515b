"""`facegate kiosk`: tokens for applications and for the screen, and the assertions' key."""

import argparse
from pathlib import Path

from facegate.cli.commands.console import add_port_option
from facegate.cli.dispatch import Commands
from facegate.cli.shared import actor, note, open_roster


def register(commands: Commands) -> None:
    parser = commands.add_parser("kiosk", help="connect applications and a screen to the kiosk")
    parser.set_defaults(run=_list)
    actions = parser.add_subparsers(title="actions", metavar="ACTION")
    actions.add_parser("list", help="list the applications (the default)")
    for name, run, meaning in (
        ("add", _add, "add an application, and print its token"),
        ("remove", _remove, "revoke an application's token"),
    ):
        action = actions.add_parser(name, help=meaning)
        action.add_argument("name", help="also the audience of its assertions")
        action.set_defaults(run=run)
        if run is _add:
            action.add_argument(
                "--enrol", action="store_true", help="let it enrol users of its own"
            )
    key = actions.add_parser("key", help="print the public key that verifies assertions")
    key.set_defaults(run=_key)
    screen = actions.add_parser("screen", help="print the screen's link, revoking the last one")
    screen.add_argument("--app", metavar="URL", help="a page to show between checks")
    screen.add_argument(
        "--out",
        type=Path,
        metavar="FILE",
        help="write a private page that opens the link, to keep it off the browser's command line",
    )
    add_port_option(screen)
    screen.set_defaults(run=_screen)


def _list(args: argparse.Namespace) -> int:
    from facegate.operations.auth import kiosk

    with open_roster(args) as roster:
        names = kiosk.applications(roster)
    print("\n".join(names) or "No applications yet: `facegate kiosk add NAME` adds one.")
    return 0


def _add(args: argparse.Namespace) -> int:
    from facegate.operations.auth import kiosk

    with open_roster(args) as roster:
        print(kiosk.add(roster, args.name, actor=actor(), may_enrol=args.enrol))
    note("Keep this token secret. It cannot be shown again.")
    return 0


def _remove(args: argparse.Namespace) -> int:
    from facegate.operations.auth import kiosk

    with open_roster(args) as roster:
        kiosk.remove(roster, args.name, actor=actor())
    print(f"Removed {args.name}.")
    return 0


def _key(args: argparse.Namespace) -> int:
    from facegate.web.kiosk.assertions import AssertionSigner

    with open_roster(args) as roster:
        print(AssertionSigner(roster).public_pem(), end="")
    return 0


def _screen(args: argparse.Namespace) -> int:
    from facegate.files import write_atomic
    from facegate.operations.auth import kiosk

    def save(path: str) -> None:
        if args.out:
            page = f'<!doctype html><meta http-equiv="refresh" content="0; url={origin}{path}">\n'
            write_atomic(args.out, page.encode())

    origin = f"http://127.0.0.1:{args.port}"
    with open_roster(args) as roster:
        link = origin + kiosk.screen_link(roster, args.app, actor=actor(), deliver=save)
    print(f"Open {args.out} in the kiosk's browser." if args.out else link)
    return 0
