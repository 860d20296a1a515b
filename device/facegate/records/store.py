"""Stored people and templates, with no checks and no audit entries.

Write here only inside a transaction that has both.
"""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from facegate import site_time
from facegate.cards import canonical
from facegate.records import index_keys
from facegate.records.entitlements import EVERYONE
from facegate.records.person import Kind, Person
from facegate.records.table import Restore, Table
from facegate.vault import Vault
from facegate.vault.migrations import GRANTS_FORMAT, ROLES_FORMAT

_INVITED = "invited"
_ATTENDED = "invited:attended"
_VISITOR = "restriction:visit"
_APPLICATION_USER = "application-user"


def _may_gain(old: Person, now: Person | None) -> bool:
    """Whether an old record has what the present one lacks. Doors and hours are judged apart."""
    return now is None or any(
        (
            set(map(canonical, old.cards)) - set(map(canonical, now.cards)),
            set(old.groups) - set(now.groups) and not now.every_door,
            set(old.doors) - set(now.doors) and not now.every_door,
            old.every_door > now.every_door,
            old.pin_hash not in (None, now.pin_hash),
            old.enrolled not in (None, now.enrolled),
            old.courier not in (None, now.courier),
            old.face_exempt > now.face_exempt,
            old.consent and not now.consent,
            old.suspended_here < now.suspended_here,
            old.suspended_by_owner < now.suspended_by_owner,
        )
    )


PEOPLE = Table("person", Person, _may_gain)
TEMPLATES = Table("template", bytes, Restore.BACKUP)  # But one stays whenever its person does.


class PersonStore:
    """People's records and templates in the vault."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._people = PEOPLE(vault)
        self._templates = TEMPLATES(vault)

    def __len__(self) -> int:
        return len(self._people)

    def get(self, person_id: str) -> Person | None:
        return self._people.get(person_id)

    def readable(self, person_id: str) -> Person | None:
        """`get`, for work that must go on past a damaged record, which counts as nobody."""
        return self._people.readable(person_id)

    def find(self, *keys: str) -> Person | None:
        """The person filed under any of these `index_keys`. Of several visits, the nearest."""
        found = self.find_all(keys)
        return min(found, key=_turn) if len(found) > 1 else next(iter(found), None)

    def find_all(self, keys: Collection[str]) -> list[Person]:
        """Everyone filed under any of these keys: the site's people alone, if there are some."""
        found = {p.id: p for key in keys for p in self._people.find(key)}.values()
        return [person for person in found if person.owner] or list(found)

    def with_every_door(self, group: str) -> list[str]:
        """The IDs of a group's members, or of EVERYONE, who have "Every door, any time"."""
        if group == EVERYONE:
            return [each for _, each, person in self.changes() if person and person.every_door]
        return self._people.names(f"every-door:{group}")

    def has_visitors(self) -> bool:
        return self._people.records.has(_VISITOR)

    def visitors(self) -> list[Person]:
        """Every visitor and courier whose record can be read, in the order of `_turn`."""
        return sorted(filter(None, map(self.readable, self._people.names(_VISITOR))), key=_turn)

    def application_users(self) -> list[Person]:
        """Every kiosk application's own users whose records can be read."""
        indexed = self._vault.format >= GRANTS_FORMAT
        ids = self._people.names(_APPLICATION_USER) if indexed else self._people.records.revisions()
        return [person for person in map(self.readable, ids) if person and person.application]

    def invited(self) -> list[str]:
        """The IDs, in order, of everyone whose invitation to enrol is `listed`."""
        return sorted(self._people.names(_INVITED))

    def invited_to_doors(self) -> list[str]:
        """Those of `invited` whose enrolment a manager started."""
        return self._people.names(_ATTENDED)

    def changes(self, since: int = 0) -> Iterator[tuple[int, str, Person | None]]:
        """(revision, ID, person or None if removed) for each change after a `Roster.revision`.

        A change to someone's template counts as a change to them.
        """
        return self._people.changes(since)

    def revision_of(self, person_id: str) -> int:
        """The `Roster.revision` at which a person or their template last changed."""
        return self._people.records.revision(person_id)

    def changes_and_damage(self, since: int) -> Iterator[tuple[int, str, Person | None]]:
        """`changes`, with a suspended person in no group in place of each damaged record."""
        return self._people.changes(since, damaged=Person("", "", suspended_here=True))

    def removals(self, since: int = 0) -> list[tuple[int, str]]:
        """(revision, ID) of each removal after a `Roster.revision`."""
        return self._people.records.tombstones(since)

    def template(self, person_id: str) -> bytes | None:
        """Their template, even if it has expired."""
        return self._templates.get(person_id)

    def readable_template(self, person_id: str) -> bytes | None:
        """`template`, but None for a damaged one."""
        return self._templates.readable(person_id)

    def templates(self) -> Iterator[tuple[str, bytes]]:
        """Every stored (ID, template)."""
        return self._templates.items()

    def put(self, person: Person, template: bytes | None = None) -> None:
        # Here, so that no way of changing them is missed.
        if person.owner is None and (invitation := person.invitation):
            cards = set(map(canonical, person.cards))
            invitation = invitation.after_change(person.suspended, cards, person.enrolled)
            person = replace(person, invitation=invitation)
        if person.kind is not Kind.MEMBER:  # Code for format 1 would take them for a member.
            self._vault.require_format(ROLES_FORMAT, "this limit on someone's access")
        keys = index_keys.every(person) + [_VISITOR] * bool(person.visit)
        keys += [_APPLICATION_USER] * bool(person.application)
        keys += [f"every-door:{group}" for group in person.groups if person.every_door]
        if (invited := person.invitation) and invited.listed:
            keys += [_INVITED, _ATTENDED] if invited.door else [_INVITED]
            if invited.alone and invited.code_hash and not person.cards:
                keys.append(index_keys.pin(invited.code_hash))
        self._people.put(person.id, person, keys)
        if template is not None:
            self._templates.put(person.id, template)
        elif not person.has_template and self._templates.records.revision(person.id):
            self._templates.delete(person.id)

    def remove(self, person_id: str) -> None:
        self._people.delete(person_id, tombstone=True)
        self._templates.delete(person_id)
        for space, name in self.attached(person_id):
            self._vault.records(space).delete(name)

    def attached(self, person_id: str) -> list[tuple[str, str]]:
        """The (space, name) of each record that another layer has filed `about` a person."""
        vault, lookup = self._vault, about(person_id)
        return [(space, n) for space in vault.spaces() for n in vault.records(space).names(lookup)]


def _turn(person: Person) -> tuple[bool, float]:
    """Orders those who share a card: a member, the visit under way, the next, and then the last."""
    over = person.visit_over(site_time.now())
    return over, 0 if person.visit is None else -person.visit.end if over else person.visit.start


def about(person_id: str) -> str:
    """An index key for other layers. Its records are exported and removed with the person."""
    return f"about:{person_id}"
