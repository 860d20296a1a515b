"""Who may sign in. There is no default password: each is set with a one-time code."""

import hmac
import re
import secrets
import threading
import time
import unicodedata

import msgspec
from werkzeug.security import check_password_hash, generate_password_hash

from facegate.vault import Vault
from facegate.web.auth.credentials import WebError, clean_handle, digest

CODE_MINUTES = 30
SHORTEST_PASSWORD = 12
LONGEST_PASSWORD = 256

_FEWEST_DIFFERENT = 5
_CODE_LETTERS = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"  # None that look alike.
# One of OWASP's equivalent settings: the one that takes 16 MB, which a small Pi can spare.
_METHOD = "scrypt:16384:8:5"
_NOBODY = f"{_METHOD}$salt$0"


class _Account(msgspec.Struct):
    password: str


class _SetupCode(msgspec.Struct):
    digest: str
    issued: float


def actor(user: str) -> str:
    """How the audit log names an administrator."""
    return f"console:{user}"


class Admins:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._accounts = vault.records("web-admin")
        self._codes = vault.records("web-code")
        self._hashing = threading.Lock()  # One at a time, to bound memory.

    def names(self) -> list[str]:
        return sorted(name for name, _ in self._accounts.items())

    def stamp(self, user: str) -> str | None:
        """Changes with the password, so that sessions end with it. None: no such administrator."""
        data = self._accounts.get(user)
        return None if data is None else msgspec.msgpack.decode(data, type=_Account).password

    def check(self, user: str, password: str) -> bool:
        """Takes as long for an unknown user as for a known one."""
        with self._hashing:
            return check_password_hash(self.stamp(user) or _NOBODY, _normal(password))

    def issue_code(self, user: str, *, actor: str) -> str:
        """A code with which `user`, new or not, sets a password. It replaces any earlier one."""
        user = clean_handle(user, "a user name")
        code = "".join(secrets.choice(_CODE_LETTERS) for _ in range(12))
        with self._vault.transaction():
            self._codes.put(user, msgspec.msgpack.encode(_SetupCode(digest(code), time.time())))
            self._vault.audit("console_code_issued", actor=actor, user=user)
        return "-".join(code[start : start + 4] for start in (0, 4, 8))

    def redeem(self, user: str, code: str, password: str) -> bool:
        """Set a password and use up the code. False if the code is wrong or too old."""
        if not self._code_holds(user, code):
            return False
        account = self._account(user, password)
        with self._vault.transaction():
            if holds := self._code_holds(user, code):
                self._store(user, account)
        return holds

    def set_password(self, user: str, password: str) -> None:
        self._store(user, self._account(user, password))

    def remove(self, user: str, *, actor: str) -> None:
        with self._vault.transaction():
            if self.stamp(user) is None:
                raise WebError(f"there is no administrator called {user!r}")
            self._accounts.delete(user)
            self._codes.delete(user)
            self._vault.audit("admin_removed", actor=actor, user=user)

    def _code_holds(self, user: str, typed: str) -> bool:
        if (data := self._codes.get(user)) is None:
            return False
        code = msgspec.msgpack.decode(data, type=_SetupCode)
        fresh = 0 <= time.time() - code.issued < CODE_MINUTES * 60
        return fresh and hmac.compare_digest(code.digest, digest(re.sub(r"\W", "", typed.upper())))

    def _account(self, user: str, password: str) -> _Account:
        check_strength(user, password)
        with self._hashing:
            return _Account(generate_password_hash(_normal(password), _METHOD))

    def _store(self, user: str, account: _Account) -> None:
        with self._vault.transaction():
            self._accounts.put(user, msgspec.msgpack.encode(account))
            self._codes.delete(user)
            self._vault.audit("password_set", actor=actor(user))


def check_strength(user: str, password: str) -> None:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise WebError(
            f"a password needs {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters: "
            "a few unrelated words work well"
        )
    rest = re.sub(rf"password|facegate|qwerty\w*|0?1234\d*|{re.escape(user)}", "", password.lower())
    if len(set(rest)) < _FEWEST_DIFFERENT:
        raise WebError("that password is too easy to guess: a few unrelated words work well")


def _normal(password: str) -> str:
    """Keyboards differ in how they compose accents."""
    return unicodedata.normalize("NFKC", password)
