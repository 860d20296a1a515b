"""The roles of those who manage a door. It imports nothing slow, since every command needs it."""

from enum import StrEnum


class Role(StrEnum):
    """What an administrator or a token may do. Each may do all that those before it may."""

    VIEWER = "viewer"
    RECEPTION = "reception"
    MANAGER = "manager"
    OWNER = "owner"

    def includes(self, other: "Role") -> bool:
        return _RANKS[self] >= _RANKS[other]


_RANKS = {role: rank for rank, role in enumerate(Role)}


def holds_role(actor: str) -> bool:
    """Whether an actor is an administrator or an API token. Commands and services have no role."""
    return actor.startswith(("console:", "api:"))
