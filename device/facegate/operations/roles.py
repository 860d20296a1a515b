"""Judging whether an actor has the role that an operation or a route declares.

`operations.operation` calls `authorise` for every operation. It judges the actors who hold a role:
administrators (`console:USER`) and API tokens (`api:NAME`). Their role is read afresh each time.
Commands and services are not judged, since whoever can run them has the folder's key.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from facegate.access.roles import Role as Role
from facegate.access.roles import holds_role as holds_role
from facegate.errors import FacegateError

if TYPE_CHECKING:
    from facegate.records import Roster


class ForbiddenError(FacegateError):
    """The actor's role does not allow what was asked."""


VIEWER, RECEPTION, MANAGER, OWNER = Role
Arguments = Mapping[str, Any]  # Those that an operation was given, by name.


class Limited(NamedTuple):
    """A grant to `role` that is whole only from `in_full` up.

    Below that, `beyond` says what in the request the role may not do, or gives None.
    """

    role: Role
    in_full: Role
    beyond: Callable[["Roster", Arguments], str | None]


Grant = Role | Limited | None  # The least role for something. None: only commands and services.


def least_role(grant: Grant) -> Role | None:
    return grant.role if isinstance(grant, Limited) else grant


def allows(role: Role | None, grant: Grant) -> bool:
    """Whether the role has this grant, if only in part."""
    least = least_role(grant)
    return bool(role and least and role.includes(least))


def authorise(roster: "Roster", actor: str, grant: Grant, given: Arguments | None) -> None:
    """Raise ForbiddenError unless the actor may do this. Without `given`, limits are not judged."""
    from facegate.records.credentials import role_of  # Slow, and a door command needs none.

    role = role_of(roster, actor)
    if role is None:
        raise ForbiddenError("you no longer have access", "ask an owner")
    if not allows(role, grant):
        least = least_role(grant)
        raise ForbiddenError(
            f"the {role} role may not do this",
            f"ask someone with the {least} role" if least else "no role may: use a command",
        )
    if given is None or not isinstance(grant, Limited) or role.includes(grant.in_full):
        return
    if what := grant.beyond(roster, given):
        raise ForbiddenError(
            f"the {role} role may not {what}", f"ask someone with the {grant.in_full} role"
        )
