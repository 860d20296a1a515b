"""Administrators of the console. There is no default password: each is set by a one-time code."""

import hmac
import re
import secrets
import threading
import time
import unicodedata

import msgspec
from werkzeug.security import check_password_hash, generate_password_hash

from facegate.admin.credentials import CredentialError, clean_handle, digest, fold_handle
from facegate.admin.operation import operation
from facegate.people import Roster

CODE_MINUTES = 30
MIN_PASSWORD = 12
MAX_PASSWORD = 256

_MIN_DISTINCT = 5
_CODE_LETTERS = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"  # None that look alike.
# One of OWASP's equivalent settings: the one that takes 16 MB, which a small Pi can spare.
_METHOD = "scrypt:16384:8:5"
_NOBODY = f"{_METHOD}$salt$0"
_ACCOUNTS, _CODES = "web-admin", "web-code"
_hashing = threading.Lock()  # One hash at a time, to bound memory.


class _Account(msgspec.Struct):
    password: str


class _SetupCode(msgspec.Struct):
    digest: str
    issued: float
    maker: str | None = None  # An actor. 0.1.0 did not record it.

    @property
    def fresh(self) -> bool:
        return 0 <= time.time() - self.issued < CODE_MINUTES * 60


class PendingCode(msgspec.Struct, frozen=True):
    """A set-up code that can still be used, until the Unix time `expires`."""

    user: str
    maker: str | None
    expires: float


def actor_of(user: str) -> str:
    """How the audit log names an administrator."""
    return f"console:{user}"


def names(roster: Roster) -> list[str]:
    return sorted(name for name, _ in roster.vault.records(_ACCOUNTS).items())


def stamp(roster: Roster, user: str) -> str | None:
    """Changes with the password, so that sessions end with it. None: no such administrator."""
    data = roster.vault.records(_ACCOUNTS).get(user)
    return None if data is None else msgspec.msgpack.decode(data, type=_Account).password


def check(roster: Roster, user: str, password: str) -> bool:
    """Takes as long for an unknown user as for a known one."""
    with _hashing:
        return check_password_hash(stamp(roster, user) or _NOBODY, _normal(password))


@operation("administrators.issue_code")
def issue_code(roster: Roster, user: str, *, actor: str) -> str:
    """A code with which `user`, new or not, sets a password. It replaces any earlier one."""
    user = clean_handle(user, "a user name")
    if actor.startswith(actor_of("")) and actor not in map(actor_of, names(roster)):
        raise CredentialError("you are no longer an administrator", "ask one who is")
    code = "".join(secrets.choice(_CODE_LETTERS) for _ in range(12))
    roster.vault.records(_CODES).put(
        user, msgspec.msgpack.encode(_SetupCode(digest(code), time.time(), actor))
    )
    roster.vault.audit("console_code_issued", actor=actor, user=user)
    return "-".join(code[start : start + 4] for start in (0, 4, 8))


def pending_codes(roster: Roster) -> list[PendingCode]:
    return [
        PendingCode(user, code.maker, code.issued + CODE_MINUTES * 60)
        for user, code in sorted(_codes(roster).items())
        if code.fresh
    ]


@operation("administrators.cancel_code", takes_away=True)
def cancel_code(roster: Roster, user: str, *, actor: str) -> None:
    if (user := fold_handle(user)) not in _codes(roster):
        raise CredentialError(f"{user!r} has no code waiting", "check whether it has been used")
    roster.vault.records(_CODES).delete(user)
    roster.vault.audit("console_code_cancelled", actor=actor, user=user)


@operation("administrators.redeem", locked=False)
def redeem(roster: Roster, user: str, code: str, password: str, *, actor: str) -> bool:
    """Set a password and use up the code. False if the code is wrong or too old."""
    if not _code_holds(roster, user, code):
        return False
    account = _account(user, password)
    with roster.vault.transaction():
        if holds := _code_holds(roster, user, code):
            _store(roster, user, account, actor)
    return holds


@operation("administrators.set_password", locked=False)
def set_password(
    roster: Roster, user: str, password: str, *, actor: str, create: bool = True
) -> None:
    """Without `create`, an administrator who is removed during the hashing stays removed."""
    account = _account(user, password)
    with roster.vault.transaction():
        if not create and stamp(roster, user) is None:
            raise CredentialError("you are no longer an administrator", "ask one who is")
        _store(roster, user, account, actor)


@operation("administrators.remove", takes_away=True)
def remove(roster: Roster, user: str, *, actor: str) -> None:
    """Remove an administrator, with any code that is for them or that they may have made."""
    if stamp(roster, user) is None:
        raise CredentialError(f"there is no administrator called {user!r}")
    roster.vault.records(_ACCOUNTS).delete(user)
    roster.vault.audit("admin_removed", actor=actor, user=user)
    for holder, code in _codes(roster).items():
        if holder == user or code.maker in (actor_of(user), None):
            cancel_code(roster, holder, actor=actor)


def _codes(roster: Roster) -> dict[str, _SetupCode]:
    stored = roster.vault.records(_CODES).items()
    return {user: msgspec.msgpack.decode(data, type=_SetupCode) for user, data in stored}


def _code_holds(roster: Roster, user: str, typed: str) -> bool:
    if (code := _codes(roster).get(user)) is None:
        return False
    return code.fresh and hmac.compare_digest(code.digest, digest(re.sub(r"\W", "", typed.upper())))


def _account(user: str, password: str) -> _Account:
    check_strength(user, password)
    with _hashing:
        return _Account(generate_password_hash(_normal(password), _METHOD))


def _store(roster: Roster, user: str, account: _Account, actor: str) -> None:
    with roster.vault.transaction():
        roster.vault.records(_ACCOUNTS).put(user, msgspec.msgpack.encode(account))
        roster.vault.records(_CODES).delete(user)
        roster.vault.audit("password_set", actor=actor)


def check_strength(user: str, password: str) -> None:
    if not MIN_PASSWORD <= len(password) <= MAX_PASSWORD:
        raise CredentialError(
            f"a password needs {MIN_PASSWORD} to {MAX_PASSWORD} characters",
            "a few unrelated words work well",
        )
    rest = re.sub(rf"password|facegate|qwerty\w*|0?1234\d*|{re.escape(user)}", "", password.lower())
    if len(set(rest)) < _MIN_DISTINCT:
        raise CredentialError(
            "that password is too easy to guess", "a few unrelated words work well"
        )


def _normal(password: str) -> str:
    """Keyboards differ in how they compose accents."""
    return unicodedata.normalize("NFKC", password)
