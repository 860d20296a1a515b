"""What a hub and a door make of each other while one of them speaks an older protocol.

An outdated door is sent nothing that it could misread. Each changed person is listed as withdrawn,
and their new record travels in a field that it does not know. So it drops whoever has changed, and
keeps admitting the rest by the groups and hours that it last had.

A door reads an outdated hub's groups and hours as the migration to format 3 reads a folder's.
"""

from msgspec import Struct
from msgspec.structs import replace

from facegate.fleet.protocol.messages import Groups, Inventory, Update
from facegate.records import Person
from facegate.records.entitlements import Grants, granted
from facegate.vault import grants_step

# Unless a door reports these, an outdated hub takes back its visitors and people with hours.
UNDERSTOOD = ("application", "courier", "group_hours", "visit")


class LastSent(Struct, frozen=True):
    """What a door had been sent when its hub was upgraded. It goes by that while it is outdated."""

    groups: Groups = ()
    hours: dict[str, str] = {}
    cursor: int = -1
    grants: tuple[Grants, ...] = ()  # The same as grants, and then each change to them since.

    def narrowed(self, person: Person, door_id: str) -> bool:
        """Whether a change to the door's grants has taken any of this person's away."""
        had = [granted(person, door_id, grants) for grants in self.grants]
        return any(None not in later and not had[0] <= later for later in had[1:])

    def holds(self, person: Person, revision: int, door_id: str) -> bool:
        """Whether the door still has a person, whose record last changed at this revision."""
        sent = revision <= self.cursor and granted(person, door_id, self.grants[0])
        return bool(sent) and not self.narrowed(person, door_id)


def grants_in(message: Update | Inventory, door_id: str) -> Grants:
    if message.grants is not None:
        return message.grants
    return grants_step.door_grants(door_id, message.groups, message.group_hours)


def from_hub(person: Person, held: Person | None, update: Update, door_id: str) -> Person:
    """An outdated hub's person. Someone who is here without the door by name does not gain it."""
    by_name = update.groups is None and not any(map(update.group_hours.get, person.groups))
    if by_name and (held is None or held.doors):
        return replace(person, doors=(grants_step.named(door_id),))
    return person
