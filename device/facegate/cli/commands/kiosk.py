"""`facegate kiosk`: tokens for applications and for the screen, and the assertions' key."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Annotated

from facegate.cli.actions import Actions
from facegate.cli.commands.console import add_port_option
from facegate.cli.shared import note
from facegate.files import write_atomic
from facegate.formats.fields import Option
from facegate.operations.auth import kiosk, tokens
from facegate.records import Roster

_OUT = "write a private page that opens the link, to keep it off the browser's command line"


def kiosk_command(parser: ArgumentParser) -> None:
    actions = Actions(parser)
    actions.add("list", _list, default=True)
    actions.add("add", kiosk.add, then=lambda *_: note(tokens.SHOWN_ONCE))
    actions.add("remove", kiosk.remove)
    actions.add("key", _key)
    add_port_option(actions.add("screen", _screen))


def _list(roster: Roster) -> None:
    """List the applications."""
    names = kiosk.applications(roster)
    print("\n".join(names) or "No applications yet: `facegate kiosk add NAME` adds one.")


def _key(roster: Roster) -> None:
    """Print the public key that verifies assertions."""
    from facegate.web.kiosk.assertions import AssertionSigner

    print(AssertionSigner(roster).public_pem(), end="")


def _screen(
    roster: Roster,
    args: Namespace,
    *,
    actor: str,
    app: Annotated[str | None, Option("a page to show between checks", "URL")] = None,
    out: Annotated[Path | None, Option(_OUT, "FILE")] = None,
) -> None:
    """Print the screen's link, revoking the last one."""

    def save(path: str) -> None:
        if out:
            page = f'<!doctype html><meta http-equiv="refresh" content="0; url={origin}{path}">\n'
            write_atomic(out, page.encode())

    origin = f"http://127.0.0.1:{args.port}"
    link = origin + kiosk.screen_link(roster, app, actor=actor, deliver=save)
    print(f"Open {out} in the kiosk's browser." if out else link)
