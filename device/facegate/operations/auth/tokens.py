"""Bearer tokens for the REST API, each with a role. Only their hashes are kept."""

import secrets

import msgspec

from facegate import site_time
from facegate.operations.auth.credentials import CredentialError, clean_handle, digest, fold_handle
from facegate.operations.operation import operation
from facegate.operations.roles import TOKENS, Role
from facegate.records import Roster
from facegate.vault.migrations import ROLES_FORMAT


class Token(msgspec.Struct, frozen=True):
    """What is known of a token. `maker` is an actor, and `made` a Unix time."""

    name: str
    role: Role
    maker: str
    made: float

    @property
    def actor(self) -> str:
        return f"api:{self.name}"


_decode = msgspec.msgpack.Decoder(Token).decode


def issued(roster: Roster) -> list[Token]:
    return [_decode(data) for _, data in sorted(roster.vault.records(TOKENS).items())]


def find(roster: Roster, secret: str) -> Token | None:
    found = roster.vault.records(TOKENS).find(digest(secret))
    return _decode(found[0]) if found else None


@operation("tokens.add")
def add(roster: Roster, name: str, role: Role, *, actor: str) -> str:
    """A new token's secret, which cannot be shown again."""
    roster.vault.require_format(ROLES_FORMAT, "an API token")
    name, secret = clean_handle(name, "a token's name"), f"fgt_{secrets.token_urlsafe()}"
    records = roster.vault.records(TOKENS)
    if records.get(name) is not None:
        raise CredentialError(f"there is a token called {name}", "remove it, or use another name")
    token = Token(name, role, actor, site_time.now())
    records.put(name, msgspec.msgpack.encode(token), [digest(secret)])
    roster.vault.audit("token_added", actor=actor, token=name, role=role.value)
    return secret


@operation("tokens.remove", takes_away=True)
def remove(roster: Roster, name: str, *, actor: str) -> None:
    records = roster.vault.records(TOKENS)
    if records.get(name := fold_handle(name)) is None:
        raise CredentialError(f"there is no token called {name!r}", "check the list")
    records.delete(name)
    roster.vault.audit("token_removed", actor=actor, token=name)
