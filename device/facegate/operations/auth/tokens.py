"""Bearer tokens for the REST API, each with a role."""

from typing import Annotated

from facegate import site_time
from facegate.formats.fields import Option
from facegate.operations.operation import operation
from facegate.operations.roles import OWNER
from facegate.records import Roster, credentials
from facegate.records.credentials import API_TOKENS, Credential, CredentialError, Role, digest
from facegate.vault.migrations import ROLES_FORMAT

SHOWN_ONCE = "Keep this token secret. It cannot be shown again."


def issued(roster: Roster) -> list[Credential]:
    return credentials.listed(roster, API_TOKENS)


def find(roster: Roster, secret: str) -> Credential | None:
    return credentials.find(roster, API_TOKENS, secret)


@operation("tokens.add", OWNER, says="{result}")
def add(
    roster: Roster,
    name: Annotated[str, Option("what the log will call it")],
    role: Annotated[Role, Option(flag="--role")],
    *,
    actor: str,
) -> str:
    """Make a token, and give its secret."""
    roster.vault.require_format(ROLES_FORMAT, "an API token")
    name, secret = credentials.clean_handle(name, "a token's name"), credentials.new_secret("fgt")
    if name in API_TOKENS(roster):
        raise CredentialError(f"there is a token called {name}", "remove it, or use another name")
    token = Credential(
        name=name, digest=digest(secret), maker=actor, made=site_time.now(), role=role
    )
    API_TOKENS(roster).put(name, token)
    roster.vault.audit("token_added", actor=actor, token=name, role=role.value)
    return secret


@operation(
    "tokens.remove", OWNER, says="Removed {name}. Its token no longer works.", takes_away=True
)
def remove(roster: Roster, name: str, *, actor: str) -> None:
    """Revoke a token, at once."""
    name = credentials.revoke(roster, API_TOKENS, name, "token")
    roster.vault.audit("token_removed", actor=actor, token=name)
