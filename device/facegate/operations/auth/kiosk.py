"""The tokens of kiosk applications, and the link that connects the kiosk's screen."""

import re
from collections.abc import Callable
from typing import Annotated

from facegate.formats.fields import Option
from facegate.operations import people
from facegate.operations.operation import operation
from facegate.operations.roles import OWNER
from facegate.records import Roster, credentials
from facegate.records.credentials import (
    APPLICATIONS,
    SCREEN_LINK,
    Credential,
    CredentialError,
    clean_handle,
    digest,
    new_secret,
)
from facegate.text import count

# The origin goes into a content policy, so it may hold nothing but a host and a port.
_PAGE = re.compile(r"(https?://[a-z0-9.-]{1,253}(?::\d{1,5})?)(?:[/?#][!-~]{0,2000})?", re.I | re.A)


def applications(roster: Roster) -> list[str]:
    return [each.name for each in credentials.listed(roster, APPLICATIONS)]


def users(roster: Roster) -> dict[str, list[str]]:
    """Each application, with its users' IDs. One that has users is listed even with no token."""
    found: dict[str, list[str]] = {name: [] for name in applications(roster)}
    for person in roster.store.application_users():
        if person.application and person.owner is None:
            found.setdefault(person.application, []).append(person.id)
    return dict(sorted(found.items()))


def application(roster: Roster, token: str) -> str | None:
    """The name of the application that holds this token."""
    found = credentials.find(roster, APPLICATIONS, token)
    return found.name if found else None


def may_enrol(roster: Roster, name: str) -> bool:
    """Whether an application's token lets it enrol users of its own."""
    found = APPLICATIONS(roster).get(name)
    return bool(found and found.may_enrol)


def screen(roster: Roster, token: str) -> Credential | None:
    """The screen's link, if this is its token. It lets a browser watch checks, and no more."""
    link = SCREEN_LINK(roster).get()
    return link if link and link.matches(token) else None


@operation("kiosk.add", OWNER, says="{result}")
def add(
    roster: Roster,
    name: Annotated[str, Option("also the audience of its assertions")],
    *,
    actor: str,
    may_enrol: Annotated[bool, Option("let it enrol users of its own", flag="--enrol")] = False,
    renew: Annotated[bool, Option("replace an application's token, and keep its users")] = False,
) -> str:
    """Add an application, and give its token."""
    name, token = clean_handle(name, "an application's name"), new_secret("fg")
    if not renew and name in APPLICATIONS(roster):
        raise CredentialError(f"{name} already has a token", "renew it, to issue another")
    if not renew and (left := users(roster).get(name)):
        raise CredentialError(
            f"an earlier application called {name} has left {count(len(left), 'user')}",
            "renew its token if this is the same one, or else remove it and erase them",
        )
    added = Credential(name=name, digest=digest(token), maker=actor, may_enrol=may_enrol)
    APPLICATIONS(roster).put(name, added)
    roster.vault.audit("application_added", actor=actor, application=name, may_enrol=may_enrol)
    return token


@operation(
    "kiosk.remove", OWNER, says="Removed {name}. Its token no longer works.", takes_away=True
)
def remove(roster: Roster, name: str, *, actor: str, erase_users: bool = False) -> None:
    """Revoke an application's token. Its users are kept for a new one, unless they are erased."""
    name = credentials.fold_handle(name)
    if name in APPLICATIONS(roster) or name not in users(roster):
        credentials.revoke(roster, APPLICATIONS, name, "application")
        roster.vault.audit("application_removed", actor=actor, application=name)
    for person_id in users(roster).get(name, ()) if erase_users else ():
        people.remove(roster, person_id, actor=actor)


@operation("kiosk.screen_link", OWNER, takes_away=True)
def screen_link(
    roster: Roster,
    page: str | None,
    *,
    actor: str,
    deliver: Callable[[str], None] = lambda path: None,
) -> str:
    """The path that connects a browser as the screen. Any earlier link stops working.

    If `deliver` fails to pass the path on, the earlier link stays good.
    """
    address = _PAGE.fullmatch(page or "")
    if page and not address:
        raise CredentialError("give the application's address in full, like http://127.0.0.1:8000/")
    token, origin = new_secret("fg"), address[1] if address else None
    link = Credential(digest=digest(token), maker=actor, page=page or None, origin=origin)
    SCREEN_LINK(roster).put(link)
    roster.vault.audit("screen_link_issued", actor=actor)
    deliver(path := f"/kiosk/enter?token={token}")
    return path
