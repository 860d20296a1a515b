"""Administrators of the console. There is no default password: each is set by a one-time code."""

import re
import secrets
import threading
import time
import unicodedata
from typing import NamedTuple

from msgspec.structs import replace

from facegate.operations.auth import kiosk, tokens
from facegate.operations.operation import operation
from facegate.operations.roles import OWNER, VIEWER
from facegate.records import Roster
from facegate.records.credentials import (
    ACCOUNTS,
    APPLICATIONS,
    SCREEN_LINK,
    SETUP_CODES,
    Account,
    CredentialError,
    Role,
    SetupCode,
    clean_handle,
    digest,
    fold_handle,
    listed,
    role_of,
)
from facegate.records.versions import require_current

MIN_PASSWORD = 12
MAX_PASSWORD = 256

_MIN_DISTINCT = 5
_CODE_LETTERS = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"  # None that look alike.
# One of OWASP's equivalent settings: the one that takes 16 MB, which a small Pi can spare.
_METHOD = "scrypt:16384:8:5"
_NOBODY = f"{_METHOD}$salt$0"
_hashing = threading.Lock()  # One hash at a time, to bound memory.


class Revoked(NamedTuple):
    """The tokens that went with an administrator's role, and those that might be theirs."""

    theirs: list[str]
    unknown: list[str]

    def __str__(self) -> str:
        """As sentences, each on a new line."""
        lists = {
            "These tokens, which they made, no longer work": self.theirs,
            "These kiosk tokens, of unknown maker, still work": self.unknown,
        }
        return "".join(f"\n{what}: {', '.join(names)}." for what, names in lists.items() if names)


def actor_of(user: str) -> str:
    """How the audit log names an administrator."""
    return f"console:{user}"


def roles(roster: Roster) -> dict[str, Role]:
    """Each administrator's role, in order of their names."""
    return dict(sorted((user, account.role) for user, account in ACCOUNTS(roster).items()))


def names(roster: Roster) -> list[str]:
    return list(roles(roster))


def stamp(roster: Roster, user: str) -> str | None:
    """Their password's hash, so that sessions can end with it. None: no such administrator."""
    account = ACCOUNTS(roster).get(user)
    return account.password if account else None


def check(roster: Roster, user: str, password: str) -> bool:
    """Whether this is their password. It takes as long for an unknown user as for a known one."""
    from werkzeug.security import check_password_hash  # Slow to load, and an optional extra.

    with _hashing:
        return check_password_hash(stamp(roster, user) or _NOBODY, _normal(password))


@operation("administrators.issue_code", OWNER)
def issue_code(roster: Roster, user: str, role: Role = Role.OWNER, *, actor: str) -> str:
    """A code with which `user` sets a password. It replaces any earlier one.

    `role` is for a new administrator. A code never changes the role of one who exists.
    """
    user = clean_handle(user, "a user name")
    if (given := role_of(roster, actor_of(user)) or role) != Role.OWNER and not names(roster):
        raise CredentialError("the first administrator must be an owner", "leave out the role")
    code = "".join(secrets.choice(_CODE_LETTERS) for _ in range(12))
    issued = SetupCode(digest=digest(code), maker=actor, made=time.time(), role=given)
    SETUP_CODES(roster).put(user, issued)
    roster.vault.audit("console_code_issued", actor=actor, user=user, role=given.value)
    return "-".join(code[start : start + 4] for start in (0, 4, 8))


def pending_codes(roster: Roster) -> dict[str, SetupCode]:
    """The set-up codes that can still be used, by user."""
    return {user: code for user, code in sorted(SETUP_CODES(roster).items()) if code.fresh}


@operation(
    "administrators.cancel_code",
    OWNER,
    says="Cancelled. The code for {user} no longer works.",
    takes_away=True,
)
def cancel_code(roster: Roster, user: str, *, actor: str) -> None:
    if (user := fold_handle(user)) not in dict(SETUP_CODES(roster).items()):
        raise CredentialError(f"{user!r} has no code waiting", "check whether it has been used")
    SETUP_CODES(roster).delete(user)
    roster.vault.audit("console_code_cancelled", actor=actor, user=user)


@operation("administrators.redeem", locked=False)
def redeem(roster: Roster, user: str, code: str, password: str, *, actor: str) -> bool:
    """Set a password and use up the code. False if the code is wrong or too old.

    The code is the authority, so `actor` holds no role. The log names the user.
    """
    if not _accepted_code(roster, user, code):
        return False
    hashed = _hash(user, password)
    with roster.vault.transaction():
        if accepted := _accepted_code(roster, user, code):
            _store(roster, user, hashed, accepted.role, actor_of(user))
    return accepted is not None


@operation("administrators.set_password", locked=False)
def set_password(
    roster: Roster, user: str, password: str, role: Role = Role.OWNER, *, actor: str
) -> None:
    """Set anyone's password, with no code. `role` is for a new administrator."""
    _store(roster, user, _hash(user, password), role, actor)


@operation("administrators.change_password", VIEWER, locked=False)
def change_password(roster: Roster, password: str, *, actor: str) -> None:
    """Set the actor's own password."""
    user = actor.removeprefix(actor_of(""))
    hashed = _hash(user, password)
    with roster.vault.transaction():
        _store(roster, user, hashed, _account(roster, user).role, actor)


@operation(
    "administrators.set_role",
    OWNER,
    says="The role of {user} is now {role}.{result}",
    takes_away=True,
)
def set_role(
    roster: Roster, user: str, role: Role, *, actor: str, seen: str | None = None
) -> Revoked:
    """Change an administrator's role, at once."""
    account = _account(roster, user := fold_handle(user))
    require_current(seen, account.role, "their role")
    if account.role == role:
        return Revoked([], [])
    _require_another_owner(roster, user)
    ACCOUNTS(roster).put(user, replace(account, role=role))
    roster.vault.audit("role_changed", actor=actor, user=user, role=role.value)
    return _take_back(roster, user, role, actor) if account.role.includes(role) else Revoked([], [])


@operation(
    "administrators.remove",
    OWNER,
    says="Removed {user}, who is signed out everywhere.{result}",
    takes_away=True,
)
def remove(roster: Roster, user: str, *, actor: str) -> Revoked:
    """Remove an administrator, with the codes and tokens that they made."""
    _account(roster, user := fold_handle(user))
    if actor == actor_of(user):
        raise CredentialError("you cannot remove yourself", "ask another administrator")
    _require_another_owner(roster, user)
    ACCOUNTS(roster).delete(user)
    roster.vault.audit("admin_removed", actor=actor, user=user)
    return _take_back(roster, user, None, actor)


def _require_another_owner(roster: Roster, user: str) -> None:
    if [name for name, role in roles(roster).items() if role == Role.OWNER] == [user]:
        raise CredentialError(f"{user} is the last owner", "make someone else an owner first")


def _take_back(roster: Roster, user: str, left: Role | None, actor: str) -> Revoked:
    """Revoke the credentials through which they could keep more than the role `left`."""
    maker, revoked = actor_of(user), []
    for holder, code in list(SETUP_CODES(roster).items()):
        if holder == user or code.maker in (maker, None):
            cancel_code(roster, holder, actor=actor)
    for token in tokens.issued(roster):
        if token.maker == maker and not (left and left.includes(token.role)):
            tokens.remove(roster, token.name, actor=actor)
            revoked.append(token.name)
    for application in listed(roster, APPLICATIONS):  # Only owners make these, or the link.
        if application.maker == maker:
            kiosk.remove(roster, application.name, actor=actor)
            revoked.append(f"{application.name} (kiosk)")
    if (link := SCREEN_LINK(roster).readable()) and link.maker == maker:
        SCREEN_LINK(roster).put(replace(link, digest=""))
        revoked.append("the kiosk's screen link")
    unknown = [each.name for each in listed(roster, APPLICATIONS) if each.maker is None]
    return Revoked(revoked, unknown)


def _account(roster: Roster, user: str) -> Account:
    if (account := ACCOUNTS(roster).get(user)) is None:
        raise CredentialError(f"there is no administrator called {user!r}", "check the list")
    return account


def _accepted_code(roster: Roster, user: str, typed: str) -> SetupCode | None:
    code = pending_codes(roster).get(user)
    return code if code and code.matches(re.sub(r"\W", "", typed.upper())) else None


def _hash(user: str, password: str) -> str:
    from werkzeug.security import generate_password_hash

    check_strength(user, password)
    with _hashing:
        return generate_password_hash(_normal(password), _METHOD)


def _store(roster: Roster, user: str, hashed: str, role: Role, actor: str) -> None:
    with roster.vault.transaction():
        ACCOUNTS(roster).put(user, Account(hashed, role_of(roster, actor_of(user)) or role))
        SETUP_CODES(roster).delete(user)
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
    """A password in one Unicode form, since keyboards differ in how they compose accents."""
    return unicodedata.normalize("NFKC", password)
