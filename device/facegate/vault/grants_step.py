"""The part of format 3 that turns doors' groups and hours into explicit grants.

Before it, a door had a list of groups, or None for everyone, and hours for some groups. At a door
for everyone, the members of groups with hours had only those, and all others had any time. Those
others now get a grant of their own. At a lone door it is "Every door, any time". At a site it is a
key, `named(door)`, which both their record and that door's grants hold.

Records are plain decoded MessagePack here, so that later changes to their types cannot alter this.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias
from unicodedata import normalize

from msgspec import msgpack

if TYPE_CHECKING:
    from facegate.vault.records import Records

Spaces: TypeAlias = Callable[[str], "Records"]
Record: TypeAlias = dict[str, Any]


def named(door_id: str) -> str:
    return f";{door_id}"


def door_grants(
    door_id: str, groups: Sequence[str] | None, hours: Mapping[str, str]
) -> dict[str, str | None]:
    if groups is not None:
        return {group: hours.get(group) for group in groups}
    return {named(door_id) if hours else "*": None, **hours}


class Site(NamedTuple):
    """What converting a person needs to know of the doors."""

    grants: dict[str, str | None]  # Of this machine's door.
    alone: bool = False  # Whether it is no hub, and its door admitted all its own people.
    lost: bool = False  # Whether its hours were damaged, which denied anyone in a group.
    paired: Sequence[Mapping[str, str | None]] = ()  # Its doors' grants, if it is a hub.
    hub: bool = False


def read_site(spaces: Spaces) -> Site:
    def read(space: str, name: str, damaged: Any = None) -> Any:
        data = spaces(space).readable(name, damaged=msgpack.encode(damaged))
        return None if data is None else msgpack.decode(data)

    if spaces("site").revision("grants"):  # A record that was repaired after the step gets nothing.
        return Site({})
    groups, stored = read("site", "door-groups", []), read("site", "door-hours", {"lost": True})
    hours, lost = (stored or {}).get("schedules", {}), (stored or {}).get("lost", False)
    hub, alone, paired = bool(spaces("fleet").revision("hub")), groups is None, []
    if hub:
        doors = (msgpack.decode(data) for _, data in spaces("fleet-door").items())
        paired = [door["grants"] for door in doors if not door.get("unpaired")]
        grants = door_grants("here", groups, hours)
        if lost:
            grants = {named("here"): None} if alone else {}
    elif member := read("fleet", "door"):
        told = member.get("groups", []) if member.get("edition") else None
        groups = stored.get("hub_groups") if stored else told
        everyone = {named((spaces("fleet").readable("id") or b"").hex()): None, **hours}
        grants = everyone if groups is None else door_grants("", groups, hours)
    else:
        grants = {"visitors": None, **hours} if alone else door_grants("", groups, hours)
    if lost:
        grants = {key: None for key in grants if key.startswith(";")}
    return Site(grants, alone and not hub, lost, paired, hub)


def person_up(person: Record, site: Site) -> Record:
    person = {key: value for key, value in person.items() if key != "restrictions"}
    groups = person.get("groups", [])
    if person.get("courier") or person.get("application"):
        return person
    own = [] if site.lost and groups else [site.grants]
    if site.hub or person.get("owner"):
        keys = [key for grants in (*own, *site.paired) for key in named_keys(groups, grants)]
        return person | {"doors": sorted(keys)} if keys else person
    if not (site.alone and own):
        return person
    if not any(map(site.grants.get, groups)):
        return person | {"every_door": True}
    # A group with no hours gave them nothing, and would now give them any time.
    return person | {
        "groups": [group for group in groups if site.grants.get(group, "") is not None]
    }


def named_keys(groups: Iterable[str], grants: Mapping[str, str | None]) -> list[str]:
    """The `named` key among a door's grants, unless one of these groups has hours there."""
    return [] if any(map(grants.get, groups)) else [key for key in grants if key.startswith(";")]


def person_lookups(person: Record) -> list[str]:
    if person.get("application"):
        return ["application-user"]
    return [f"every-door:{group}" for group in person.get("groups", ()) if "every_door" in person]


def person_down(person: Record) -> Record:
    limits = [field for field in ("application", "courier", "visit") if field in person]
    older = {key: value for key, value in person.items() if key not in ("every_door", "doors")}
    return older | {"restrictions": limits} if limits else older


def door_up(door: Record) -> Record:
    """A hub's record of a door, with grants and with what the door goes by until it is upgraded."""
    door = dict(door)
    groups, hours = door.pop("groups"), door.pop("group_hours", {})
    grants = door_grants(door["id"], groups, hours)
    last = {"groups": groups, "hours": hours, "cursor": door.get("cursor", -1), "grants": [grants]}
    if (diff := door.get("findings")) and "grants" not in diff:
        found = door_grants(door["id"], diff["groups"], diff.get("group_hours", {}))
        door["findings"] = diff | {"grants": found}
    return {"last_sent": last} | door | {"grants": grants}


def door_down(door: Record) -> Record:
    last = door.get("last_sent", {"groups": [], "hours": {}})
    older = {key: value for key, value in door.items() if key != "grants"}
    return older | {"groups": last["groups"], "group_hours": last["hours"]}


def store_own_grants(spaces: Spaces) -> None:
    """Replace this door's groups and hours, once the people have been converted by them."""
    site, grants = spaces("site"), read_site(spaces).grants
    if len(site) or len(spaces("person")) or len(spaces("fleet")):
        schedules = {
            f"schedule:{normalize('NFKC', name).casefold()}" for name in grants.values() if name
        }
        site.put("grants", msgpack.encode(grants), sorted(schedules))
        site.delete("door-groups")
        site.delete("door-hours")
