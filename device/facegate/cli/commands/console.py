"""`facegate console`: the web console, which also serves the kiosk."""

import argparse
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from facegate.cli.dispatch import Commands
from facegate.cli.shared import actor, note, open_roster, print_table
from facegate.errors import FacegateError

if TYPE_CHECKING:
    from flask import Flask

    from facegate.records import Roster

PORT = 8470
_TLS_PORT = 8443
ROLES = ("viewer", "reception", "manager", "owner")  # Copied here for a quick --help.


def register(commands: Commands) -> None:
    parser = commands.add_parser("console", help="serve the web console and the kiosk")
    add_port_option(parser)
    parser.add_argument(
        "--listen",
        type=_address,
        metavar="ADDRESS[:PORT]",
        help=f"also serve the network, over TLS: 0.0.0.0 is every address (port: {_TLS_PORT})",
    )
    parser.add_argument(
        "--name",
        action="append",
        default=[],
        metavar="HOST",
        help="a name that browsers use for this machine, besides its own and its addresses",
    )
    parser.add_argument("--cert", type=Path, metavar="FILE", help="default: a self-signed one")
    parser.add_argument("--key", type=Path, metavar="FILE", help="the certificate's key")
    parser.add_argument("--config", type=Path, metavar="FILE", help="the door.toml to check")
    parser.set_defaults(run=_serve)
    actions = parser.add_subparsers(title="instead of serving", metavar="[ACTION]")
    code = actions.add_parser("code", help="print a one-time code for a first or lost password")
    code.add_argument("user", nargs="?", default="admin", help="default: %(default)s")
    code.add_argument("--cancel", action="store_true", help="cancel their unused code instead")
    code.add_argument("--role", type=str.lower, choices=ROLES, help="if new (default: owner)")
    code.set_defaults(run=_code)
    admins = actions.add_parser("admins", help="list the administrators and their roles")
    admins.set_defaults(run=_admins)
    role = actions.add_parser("role", help="change an administrator's role, at once")
    role.add_argument("user")
    role.add_argument("role", type=str.lower, choices=ROLES)
    role.set_defaults(run=_role)
    remove = actions.add_parser("remove", help="remove an administrator")
    remove.add_argument("user")
    remove.set_defaults(run=_remove)
    actions.add_parser("codes", help="list the codes not yet used").set_defaults(run=_codes)


def add_port_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port",
        type=_port,
        default=PORT,
        metavar="N",
        help="the console's port on 127.0.0.1 (default: %(default)s)",
    )


def _serve(args: argparse.Namespace) -> int:
    import signal
    import socket
    import threading

    from facegate.hardware.sd_notify import Notifier
    from facegate.operations.auth import administrators
    from facegate.web import upkeep
    from facegate.web.app import create_app
    from facegate.web.context import AppContext
    from facegate.web.server import on_loopback

    if (args.cert or args.key or args.name) and not args.listen:
        raise FacegateError("--cert, --key and --name are for the network", "add --listen 0.0.0.0")
    upkeep.stay_small()
    notifier, stopped = Notifier(), threading.Event()
    machine = socket.gethostname()
    own = [f"{machine.partition('.')[0]}.local", machine] if args.listen else []
    names = [_ascii(name) for name in (*args.name, *own)]
    with open_roster(args) as roster, ExitStack() as servers:
        roster.search()  # Reads every name now, rather than during the first request.
        site = AppContext(roster, names, args.config)
        upkeep.sweep(site)
        app = create_app(site)
        print(f"The console is at {servers.enter_context(on_loopback(app, args.port))}/")
        if args.listen:
            _serve_network(servers, app, names, args)
        if not administrators.names(site.roster):
            # A service's output goes to the journal, which is no place for a code.
            if sys.stdout.isatty():
                _print_code(roster, "admin")
            else:
                print("Nobody can sign in yet: `facegate console code` gives a one-time code.")
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: stopped.set())
        sys.stdout.flush()
        notifier.ready()
        while not stopped.is_set():
            upkeep.tidy(site)
            stopped.wait(upkeep.TIDY_SECONDS)
        notifier.stopping()
    return 0


def _serve_network(
    servers: ExitStack, app: "Flask", names: list[str], args: argparse.Namespace
) -> None:
    from facegate.web import tls
    from facegate.web.server import Certificate, on_network

    host, port = args.listen
    hosts = names if host in ("0.0.0.0", "::") else [host, *names]
    if args.key and not args.cert:
        raise FacegateError("--key needs --cert", "give both, or neither for a self-signed one")
    chain = args.cert or tls.own_certificate(args.state, hosts)
    port = servers.enter_context(on_network(app, host, port, Certificate(chain, args.key or chain)))
    shown = f"[{hosts[0]}]" if ":" in hosts[0] else hosts[0]
    print(f"On the network it is at https://{shown}:{port}/")
    print(f"Its certificate's SHA-256 fingerprint is {tls.fingerprint(chain)}")


def _code(args: argparse.Namespace) -> int:
    from facegate.operations.auth.administrators import cancel_code

    with open_roster(args) as roster:
        if args.cancel:
            cancel_code(roster, args.user, actor=actor())
            print(f"The code for {args.user} no longer works.")
        else:
            _print_code(roster, args.user, args.role)
    return 0


def _admins(args: argparse.Namespace) -> int:
    from facegate.operations.auth.administrators import names, role

    with open_roster(args) as roster:
        rows = [(user, str(role(roster, user))) for user in names(roster)]
    if rows:
        print_table(("USER", "ROLE"), rows)
    else:
        print("No administrators yet: `facegate console code` gives a one-time code.")
    return 0


def _role(args: argparse.Namespace) -> int:
    from facegate.operations.auth.administrators import set_role
    from facegate.records.credentials import Role

    with open_roster(args) as roster:
        revoked = set_role(roster, args.user, Role(args.role), actor=actor())
        return _taken(roster, f"The role of {args.user} is now {args.role}.", revoked)


def _remove(args: argparse.Namespace) -> int:
    from facegate.operations.auth.administrators import remove

    with open_roster(args) as roster:
        return _taken(roster, f"Removed {args.user}.", remove(roster, args.user, actor=actor()))


def _taken(roster: "Roster", message: str, revoked: list[str]) -> int:
    from facegate.operations.auth.administrators import describe_revoked

    print(message, *describe_revoked(roster, revoked), sep="\n")
    return 0


def _codes(args: argparse.Namespace) -> int:
    from facegate.operations.auth.administrators import pending_codes
    from facegate.operations.log import local_time

    with open_roster(args) as roster:
        codes = pending_codes(roster).items()
    rows = [(user, c.role, c.maker or "-", local_time(c.expires)) for user, c in codes]
    if rows:
        print_table(("FOR", "ROLE", "MADE BY", "EXPIRES"), rows)
    else:
        print("No code is waiting to be used.")
    return 0


def _print_code(roster: "Roster", user: str, wanted: str | None = None) -> None:
    from facegate.operations.auth.administrators import issue_code, role
    from facegate.records.credentials import CODE_MINUTES, Role, clean_handle

    held = role(roster, clean_handle(user, "a user name"))
    if wanted and held not in (None, wanted):
        raise FacegateError(
            f"{user} already has the {held} role", f"run `facegate console role {user} {wanted}`"
        )
    code = issue_code(roster, user, Role(wanted or Role.OWNER), actor=actor())
    note(f"To set the password of {user}, enter this in the console within {CODE_MINUTES} minutes:")
    print(code)


def _port(text: str) -> int:
    if not (text.isdecimal() and len(text) <= 5 and int(text) <= 65535):
        raise argparse.ArgumentTypeError("a port is a number from 0 to 65535")
    return int(text)


def _address(text: str) -> tuple[str, int]:
    try:
        bare_ipv6 = text.count(":") > 1 and not text.startswith("[")
        parts = urlsplit(f"//[{text}]" if bare_ipv6 else f"//{text}")
        if parts.hostname and not parts.path:
            return _ascii(parts.hostname), _TLS_PORT if parts.port is None else parts.port
    except (ValueError, FacegateError):
        pass
    raise argparse.ArgumentTypeError(f"write it like 0.0.0.0 or 192.168.1.20:{_TLS_PORT}")


def _ascii(host: str) -> str:
    """As browsers send it, and as a certificate holds it."""
    try:
        return host.encode("idna").decode().lower()
    except UnicodeError:
        raise FacegateError(
            f"{host!r} is not a host name", "write it like door.example.org"
        ) from None
