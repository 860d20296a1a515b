"""The tokens of kiosk applications, and of the screen. Only their hashes are kept."""

import hmac
import re
import secrets
from collections.abc import Callable

import msgspec

from facegate.operations.auth.credentials import CredentialError, clean_handle, digest, fold_handle
from facegate.operations.operation import operation
from facegate.records import Roster

# The origin goes into a content policy, so it may hold nothing but a host and a port.
_PAGE = re.compile(r"(https?://[a-z0-9.-]{1,253}(?::\d{1,5})?)(?:[/?#][!-~]{0,2000})?", re.I | re.A)
_APPLICATIONS, _KIOSK = "web-application", "web-kiosk"


class _Application(msgspec.Struct):
    name: str
    may_enrol: bool = False
    maker: str | None = None  # An actor. 0.1.0 did not record it.


class ScreenPass(msgspec.Struct, frozen=True):
    """Lets a browser watch checks, and do nothing else. It shows `page` between them."""

    digest: str
    page: str | None = None
    origin: str | None = None
    maker: str | None = None


def applications(roster: Roster) -> list[str]:
    return sorted(name for name, _ in roster.vault.records(_APPLICATIONS).items())


def application(roster: Roster, token: str) -> str | None:
    """The name of the application that holds this token."""
    found = roster.vault.records(_APPLICATIONS).find(digest(token))
    return msgspec.msgpack.decode(found[0], type=_Application).name if found else None


def may_enrol(roster: Roster, name: str) -> bool:
    """Whether an application's token lets it enrol users of its own."""
    data = roster.vault.records(_APPLICATIONS).get(name)
    return data is not None and msgspec.msgpack.decode(data, type=_Application).may_enrol


@operation("kiosk.add")
def add(roster: Roster, name: str, *, actor: str, may_enrol: bool = False) -> str:
    """A new application's token. The name is the audience of its assertions."""
    name, token = clean_handle(name, "an application's name"), _new_token()
    if roster.vault.records(_APPLICATIONS).get(name) is not None:
        raise CredentialError(f"{name} already has a token", "remove it first, to issue another")
    record = msgspec.msgpack.encode(_Application(name, may_enrol, actor))
    roster.vault.records(_APPLICATIONS).put(name, record, [digest(token)])
    roster.vault.audit("application_added", actor=actor, application=name, may_enrol=may_enrol)
    return token


@operation("kiosk.remove", takes_away=True)
def remove(roster: Roster, name: str, *, actor: str) -> None:
    if (name := fold_handle(name)) not in applications(roster):
        raise CredentialError(f"there is no application called {name!r}", "check the list")
    roster.vault.records(_APPLICATIONS).delete(name)
    roster.vault.audit("application_removed", actor=actor, application=name)


def made_by(roster: Roster, maker: str | None) -> list[str]:
    """The applications that this actor added. None finds those whose maker is not known."""
    stored = roster.vault.records(_APPLICATIONS).items()
    return sorted(
        name
        for name, data in stored
        if msgspec.msgpack.decode(data, type=_Application).maker == maker
    )


def take_back(roster: Roster, maker: str, *, actor: str) -> list[str]:
    """Revoke the tokens and the screen link that this actor made. Returns them, in words."""
    revoked = []
    for name in made_by(roster, maker):
        remove(roster, name, actor=actor)
        revoked.append(f"{name} (kiosk)")
    records = roster.vault.records(_KIOSK)
    data = records.readable("screen")
    if data and (link := msgspec.msgpack.decode(data, type=ScreenPass)).maker == maker:
        records.put("screen", msgspec.msgpack.encode(msgspec.structs.replace(link, digest="")))
        revoked.append("the kiosk's screen link")
    return revoked


def screen_page(roster: Roster) -> str | None:
    """The address that the screen shows between checks."""
    data = roster.vault.records(_KIOSK).get("screen")
    return None if data is None else msgspec.msgpack.decode(data, type=ScreenPass).page


def screen(roster: Roster, token: str) -> ScreenPass | None:
    if (data := roster.vault.records(_KIOSK).get("screen")) is None:
        return None
    issued = msgspec.msgpack.decode(data, type=ScreenPass)
    return issued if hmac.compare_digest(issued.digest, digest(token)) else None


@operation("kiosk.screen_link", takes_away=True)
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
    token = _new_token()
    issued = ScreenPass(digest(token), page or None, address[1] if address else None, actor)
    roster.vault.records(_KIOSK).put("screen", msgspec.msgpack.encode(issued))
    roster.vault.audit("screen_link_issued", actor=actor)
    deliver(path := f"/kiosk/enter?token={token}")
    return path


def assertion_key(roster: Roster, generate: Callable[[], bytes]) -> bytes:
    """The private key that signs assertions. It is made on first use, and survives a restore."""
    records = roster.vault.records(_KIOSK)
    if (key := records.get("key")) is None:
        with roster.vault.transaction():
            records.put("key", key := records.get("key") or generate())
    return key


def _new_token() -> str:
    return f"fg_{secrets.token_urlsafe()}"
