"""`facegate console`: the web console, which also serves the kiosk."""

import argparse
import signal
import socket
import sys
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlencode, urlsplit

from facegate.cli.actions import Actions
from facegate.cli.shared import actor, note, open_roster, print_table
from facegate.errors import FacegateError
from facegate.formats.fields import Option
from facegate.formats.moments import local_time
from facegate.hardware.sd_notify import Notifier
from facegate.operations.auth import administrators
from facegate.records import Roster
from facegate.records.credentials import CODE_MINUTES, Role, fold_handle

if TYPE_CHECKING:
    from flask import Flask

PORT = 8470
_TLS_PORT = 8443


def console_command(parser: argparse.ArgumentParser) -> None:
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
    actions = Actions(parser)
    actions.add("serve", _serve, default=True)
    actions.add("code", _code)
    actions.add("codes", _codes)
    actions.add("admins", _admins)
    actions.add("role", administrators.set_role)
    actions.add("remove", administrators.remove)


def add_port_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port",
        type=_port,
        default=PORT,
        metavar="N",
        help="the console's port on 127.0.0.1 (default: %(default)s)",
    )


def _serve(args: argparse.Namespace) -> None:
    """Serve the console and the kiosk."""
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
                _code(roster)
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


def _serve_network(
    servers: ExitStack, app: "Flask", names: list[str], args: argparse.Namespace
) -> None:
    from facegate import certificates
    from facegate.web.server import Certificate, on_network

    host, port = args.listen
    hosts = names if host in ("0.0.0.0", "::") else [host, *names]
    if args.key and not args.cert:
        raise FacegateError("--key needs --cert", "give both, or neither for a self-signed one")
    chain = args.cert or certificates.own_certificate(args.state, hosts)
    port = servers.enter_context(on_network(app, host, port, Certificate(chain, args.key or chain)))
    shown = f"[{hosts[0]}]" if ":" in hosts[0] else hosts[0]
    print(f"On the network it is at https://{shown}:{port}/")
    print(f"Its certificate's SHA-256 fingerprint is {certificates.fingerprint(chain)}")


def _code(
    roster: Roster,
    user: Annotated[str, Option("default: admin")] = "admin",
    *,
    cancel: Annotated[bool, Option("cancel their unused code instead")] = False,
    role: Annotated[Role | None, Option("if they are new (default: owner)")] = None,
    link: Annotated[
        str | None, Option("add a QR code for the console at this address", "HOST")
    ] = None,
) -> None:
    """Print a one-time code for a first or lost password."""
    if cancel:
        print(administrators.cancel_code.confirmed(roster, user, actor=actor())[1])
        return
    held = administrators.roles(roster).get(fold_handle(user))
    if role and held not in (None, role):
        raise FacegateError(
            f"{user} already has the {held} role", f"run `facegate console role {user} {role}`"
        )
    code = administrators.issue_code(roster, user, role or Role.OWNER, actor=actor())
    if link:
        _print_link(roster.state, _ascii(link), user, code)
    note(f"To set the password of {user}, enter this in the console within {CODE_MINUTES} minutes:")
    print(code)


def _print_link(state: Path, host: str, user: str, code: str) -> None:
    import segno

    from facegate import certificates

    console = f"https://{f'[{host}]' if ':' in host else host}:{_TLS_PORT}/"
    note(f"Scan this with a phone on the same network, or open {console}")
    link = f"{console}set-up?{urlencode({'user': user, 'code': code})}"
    segno.make_qr(link).terminal(sys.stderr, compact=True, border=2)
    if (certificate := state / certificates.OWN_FILE).exists():
        note("The browser will warn that it does not know this Pi's certificate, whose SHA-256 is")
        note(certificates.fingerprint(certificate))


def _codes(roster: Roster) -> None:
    """List the codes not yet used."""
    codes = administrators.pending_codes(roster).items()
    rows = [(user, c.role, c.maker or "-", local_time(c.expires)) for user, c in codes]
    print_table(("FOR", "ROLE", "MADE BY", "EXPIRES"), rows, "No code is waiting to be used.")


def _admins(roster: Roster) -> None:
    """List the administrators and their roles."""
    empty = "No administrators yet: `facegate console code` gives a one-time code."
    print_table(("USER", "ROLE"), administrators.roles(roster).items(), empty)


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
