"""The tokens of kiosk applications, and of the screen. Only their hashes are kept."""

import hmac
import re
import secrets

import msgspec

from facegate.vault import Vault
from facegate.web.auth.credentials import WebError, clean_handle, digest, fold_handle

# The origin goes into a content policy, so it may hold nothing but a host and a port.
_PAGE = re.compile(r"(https?://[a-z0-9.-]{1,253}(?::\d{1,5})?)(?:[/?#][!-~]{0,2000})?", re.I | re.A)


class _Application(msgspec.Struct):
    name: str


class ScreenPass(msgspec.Struct, frozen=True):
    """Lets a browser watch checks, and do nothing else. It shows `page` between them."""

    digest: str
    page: str | None = None
    origin: str | None = None


class Tokens:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._applications = vault.records("web-application")
        self._kiosk = vault.records("web-kiosk")

    def applications(self) -> list[str]:
        return sorted(name for name, _ in self._applications.items())

    def application(self, token: str) -> str | None:
        """The name of the application that holds this token."""
        found = self._applications.find(digest(token))
        return msgspec.msgpack.decode(found[0], type=_Application).name if found else None

    def add(self, name: str, *, actor: str) -> str:
        """A new application's token. The name is the audience of its assertions."""
        name, token = clean_handle(name, "an application's name"), _new_token()
        with self._vault.transaction():
            if self._applications.get(name) is not None:
                raise WebError(f"{name} already has a token", "remove it first, to issue another")
            record = msgspec.msgpack.encode(_Application(name))
            self._applications.put(name, record, [digest(token)])
            self._vault.audit("application_added", actor=actor, application=name)
        return token

    def remove(self, name: str, *, actor: str) -> None:
        with self._vault.transaction():
            if (name := fold_handle(name)) not in self.applications():
                raise WebError(f"there is no application called {name!r}", "check the list")
            self._applications.delete(name)
            self._vault.audit("application_removed", actor=actor, application=name)

    def screen(self, token: str) -> ScreenPass | None:
        if (data := self._kiosk.get("screen")) is None:
            return None
        issued = msgspec.msgpack.decode(data, type=ScreenPass)
        return issued if hmac.compare_digest(issued.digest, digest(token)) else None

    def screen_link(self, page: str | None, *, actor: str) -> str:
        """The path that connects a browser as the screen. Any earlier link stops working."""
        address = _PAGE.fullmatch(page or "")
        if page and not address:
            raise WebError("give the application's address in full, like http://127.0.0.1:8000/")
        token = _new_token()
        issued = ScreenPass(digest(token), page or None, address[1] if address else None)
        with self._vault.transaction():
            self._kiosk.put("screen", msgspec.msgpack.encode(issued))
            self._vault.audit("screen_link_issued", actor=actor)
        return f"/kiosk/enter?token={token}"


def _new_token() -> str:
    return f"fg_{secrets.token_urlsafe()}"
