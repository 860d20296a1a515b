"""`facegate kiosk`: tokens for applications and for the screen, and the assertions' key."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Annotated

from facegate.cli.actions import Actions
from facegate.cli.commands.console import add_port_option
from facegate.cli.shared import confirmed, note
from facegate.files import write_atomic
from facegate.formats.fields import Option
from facegate.operations.auth import kiosk, tokens
from facegate.records import Roster
from facegate.records.credentials import fold_handle
from facegate.text import count

_OUT = "write a private page that opens the link, to keep it off the browser's command line"


def kiosk_command(parser: ArgumentParser) -> None:
    actions = Actions(parser)
    actions.add("list", _list, default=True)
    actions.add("add", kiosk.add, then=lambda *_: note(tokens.SHOWN_ONCE))
    actions.add("remove", _remove)
    actions.add("key", _key)
    add_port_option(actions.add("screen", _screen))


def _list(roster: Roster) -> None:
    """List the applications."""
    print(
        "\n".join(kiosk.users(roster)) or "No applications yet: `facegate kiosk add NAME` adds one."
    )


def _remove(
    roster: Roster,
    name: str,
    *,
    actor: str,
    yes: Annotated[bool, Option("erase its users without asking")] = False,
) -> None:
    """Revoke an application's token, and erase its users."""
    print(kiosk.remove.confirmed(roster, name, actor=actor)[1])  # It must not wait for an answer.
    if left := len(kiosk.users(roster).get(fold_handle(name), ())):
        if erase := yes or confirmed(f"Erase its {count(left, 'user')} too?"):
            kiosk.remove(roster, name, actor=actor, erase_users=True)
        print("Its users are erased." if erase else "Its users are kept. `--yes` erases them.")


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
