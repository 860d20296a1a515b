"""Who may use the console and the APIs: administrators' accounts, and credentials.

A credential is a random secret that facegate gave out, and of which it keeps only a digest. There
are four kinds: API tokens, kiosk applications' tokens, set-up codes and the screen's link. A
restore leaves all of these as they are now, so it brings back none that was revoked.
"""

import hashlib
import hmac
import re
import secrets
import time
from collections.abc import Callable

from msgspec import Struct, field

from facegate.access.roles import Role as Role
from facegate.errors import FacegateError
from facegate.records.table import HasVault, Restore, Single, Table

CODE_MINUTES = 30

_HANDLE = re.compile(r"\w[\w.@-]{0,63}")


class CredentialError(FacegateError):
    """An administrator, a password or a token cannot be set as asked."""


class Account(Struct, frozen=True):
    """An administrator of the console."""

    password: str  # Its hash.
    role: Role


class Credential(Struct, frozen=True, kw_only=True):
    """What is kept of a secret: its digest, who made it, and what its holder may do."""

    name: str = ""
    digest: str = ""  # Empty in a token that 0.2.0 or 0.1.0 made, which has it only as its key.
    maker: str | None = None  # An actor. 0.1.0 did not record it.
    made: float = 0.0  # Unix time.
    role: Role = Role.VIEWER  # An API token's, or what a set-up code gives a new administrator.
    may_enrol: bool = False  # Whether a kiosk application may enrol users of its own.
    page: str | None = None  # What the screen shows between checks.
    origin: str | None = None  # That page's scheme, host and port.

    @property
    def actor(self) -> str:
        """How the audit log names an API token."""
        return f"api:{self.name}"

    def matches(self, secret: str) -> bool:
        return hmac.compare_digest(self.digest, digest(secret))


class SetupCode(Credential, frozen=True, kw_only=True):
    """A credential with which an administrator sets a password, once and within minutes."""

    made: float = field(name="issued")

    @property
    def expires(self) -> float:
        return self.made + CODE_MINUTES * 60

    @property
    def fresh(self) -> bool:
        return self.made <= time.time() < self.expires


ACCOUNTS = Table("web-admin", Account, Restore.PRESENT)
SETUP_CODES = Table("web-code", SetupCode, Restore.PRESENT)
API_TOKENS = Table("api-token", Credential, Restore.PRESENT, keys=lambda each: [each.digest])
APPLICATIONS = Table(
    "web-application", Credential, Restore.PRESENT, keys=lambda each: [each.digest]
)
SCREEN_LINK = Single("web-kiosk", "screen", Credential, Restore.PRESENT)
ASSERTION_KEY = Single("web-kiosk", "key", bytes, Restore.PRESENT)


def role_of(roster: HasVault, actor: str) -> Role | None:
    """An administrator's or a token's role now. None if they have been removed."""
    way, _, name = actor.partition(":")
    holder = ACCOUNTS(roster).get(name) if way == "console" else API_TOKENS(roster).get(name)
    return holder.role if holder else None


def listed(roster: HasVault, tokens: Table[Credential]) -> list[Credential]:
    """The API tokens or the kiosk applications, by name."""
    return sorted(tokens(roster).values(), key=lambda token: token.name)


def find(roster: HasVault, tokens: Table[Credential], secret: str) -> Credential | None:
    """The API token or the kiosk application that has this secret."""
    return next(iter(tokens(roster).find(digest(secret))), None)


def revoke(roster: HasVault, tokens: Table[Credential], name: str, what: str) -> str:
    """Delete an API token or a kiosk application, and return its name as it was stored."""
    if (name := fold_handle(name)) not in tokens(roster):
        raise CredentialError(f"there is no {what} called {name!r}", "check the list")
    tokens(roster).delete(name)
    return name


def assertion_key(roster: HasVault, generate: Callable[[], bytes]) -> bytes:
    """The private key that signs the kiosk's assertions. It is made on first use."""
    if (key := ASSERTION_KEY(roster).get()) is None:
        with roster.vault.transaction():
            ASSERTION_KEY(roster).put(key := ASSERTION_KEY(roster).get() or generate())
    return key


def new_secret(prefix: str) -> str:
    return f"{prefix}_{secrets.token_urlsafe()}"


def digest(secret: str) -> str:
    """What is kept of a random secret. A password needs a slow hash instead."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def fold_handle(text: str) -> str:
    return text.strip().lower()


def clean_handle(text: str, what: str) -> str:
    """A name that is safe in the audit log, a URL and an assertion."""
    if not _HANDLE.fullmatch(handle := fold_handle(text)):
        raise CredentialError(
            f"{what} is up to 64 letters and digits, with . _ - or @ but no spaces"
        )
    return handle
