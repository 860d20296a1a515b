"""Roles, and the one table that says which may do what.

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


def _beyond_visitors_group(_: "Roster", given: Arguments) -> str | None:
    """Reception's visitors get only the doors and hours that a manager has given their group."""
    groups = {group.strip().lower() for group in given["details"].get("groups") or ()}
    return "put a visitor in any group but `visitors`" if groups - {"visitors"} else None


def _beyond_own_visitors(roster: "Roster", given: Arguments) -> str | None:
    """Otherwise reception could keep alive a pass that only a manager could have issued."""
    person = roster.get(given["person_id"])
    wider = person and person.visit and set(person.groups) - {"visitors"}
    return "move a pass for any group but `visitors`" if wider else None


# The least role for each operation, and for each kind of reading. None: no role, so only commands
# and services. What is not listed is denied. An operation's grant covers those that it calls.
GRANTS: dict[str, Role | Limited | None] = {
    "account.use": VIEWER,
    "doors.read": VIEWER,
    "health.read": VIEWER,
    "log.read": VIEWER,
    "people.read": VIEWER,
    "schedules.read": VIEWER,
    # Reception
    "door.lock": RECEPTION,
    "door.lockdown": RECEPTION,
    "door.preview": RECEPTION,
    "door.read_card": RECEPTION,
    "door.unlock": RECEPTION,
    "visitors.add": Limited(RECEPTION, MANAGER, _beyond_visitors_group),
    "visitors.end": RECEPTION,
    "visitors.issue_code": RECEPTION,
    "visitors.reschedule": Limited(RECEPTION, MANAGER, _beyond_own_visitors),
    "fleet.lock": RECEPTION,
    "fleet.lockdown": RECEPTION,
    "fleet.unlock": RECEPTION,
    # Manager
    "cards.add": MANAGER,
    "cards.replace": MANAGER,
    "cards.revoke": MANAGER,
    "door.hold_open": MANAGER,
    "door.release": MANAGER,
    "fleet.hold_open": MANAGER,
    "fleet.release": MANAGER,
    "fleet.set_groups": MANAGER,
    "fleet.set_own_groups": MANAGER,
    "groups.remove_door": MANAGER,
    "groups.set_door": MANAGER,
    "lockouts.clear": MANAGER,
    "log.export": MANAGER,
    "log.verify": MANAGER,
    "people.add": MANAGER,
    "people.export": MANAGER,
    "people.export_subject": MANAGER,
    "people.import": MANAGER,
    "people.record_consent": MANAGER,
    "people.remove": MANAGER,
    "people.resume": MANAGER,
    "people.set_pin": MANAGER,
    "people.suspend": MANAGER,
    "people.sync": MANAGER,
    "people.update": MANAGER,
    "schedules.remove": MANAGER,
    "schedules.save": MANAGER,
    # Owner
    "alerts.add": OWNER,
    "alerts.remove": OWNER,
    "alerts.test": OWNER,
    "backup.create": OWNER,
    "damage.remove": OWNER,
    "damage.repair": OWNER,
    "bundles.install": OWNER,
    "bundles.rollback": OWNER,
    "door.trust_clock": OWNER,  # A clock set forward makes retention delete the log.
    "fleet.pair": OWNER,
    "fleet.unpair": OWNER,
    "settings.change": OWNER,
    "settings.read": OWNER,
    # No role
    "backup.restore": None,
    "bundles.set_up": None,
    "fleet.apply_stick": None,
    "fleet.join": None,
    "fleet.leave": None,
    "fleet.load_stick": None,
    "fleet.resume": None,
    "fleet.write_broker": None,
    "log.restart": None,
    "settings.expire": None,
    "trial.clear": None,
    "trial.consent": None,
    "trial.export": None,
    "trial.mark": None,
}


def least_role(grant: Grant) -> Role | None:
    return grant.role if isinstance(grant, Limited) else grant


def allows(role: Role | None, grant: Grant) -> bool:
    """Whether the role has this grant, if only in part."""
    least = least_role(grant)
    return bool(role and least and role.includes(least))


def authorise(roster: "Roster", actor: str, grant: Grant | str, given: Arguments | None) -> None:
    """Raise ForbiddenError unless the actor may do this. Without `given`, limits are not judged."""
    if isinstance(grant, str) and not isinstance(grant, Role):
        grant = GRANTS.get(grant)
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
