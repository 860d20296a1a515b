"""People whom another machine owns, copied here whole. Only a suspension is this machine's own."""

import msgspec
from msgspec.structs import replace

from facegate.records.person import Person
from facegate.records.roster import Roster
from facegate.records.table import Restore, Table
from facegate.vault import DamagedRecord

# Outlives a removal, since someone who leaves a door's groups can come back.
SUSPENDED = Table("suspended", bytes, Restore.PRESENT)


class PersonRecord(msgspec.Struct, frozen=True):
    """All that a door needs of one person. `bundle` is the ID of the template's bundle."""

    person: Person
    template: bytes | None
    bundle: str | None


def export(roster: Roster, person_id: str) -> PersonRecord | None:
    """A person's record, from one snapshot, or None if it is removed or damaged."""
    with roster.vault.snapshot():
        person = roster.store.readable(person_id)
        if person is None:
            return None
        try:
            template = roster.template(person_id)
        except DamagedRecord as error:
            if error.space != "template":
                raise
            template = None
        return PersonRecord(person, template, roster.bundles.current_id)


class Replica:
    """The part of a roster that `owner` owns. Put a batch inside `vault.transaction()`."""

    def __init__(self, roster: Roster, owner: str, *, actor: str) -> None:
        self._roster = roster
        self._owner = owner
        self._actor = actor
        self._suspended = SUSPENDED(roster)

    def ids(self) -> set[str]:
        return {i for _, i, person in self._roster.store.changes() if person and self._owns(person)}

    def put(self, record: PersonRecord) -> bool:
        """Add or replace a person. False if their template is for another bundle than ours.

        The rest of the record then applies all the same. Put it again once the bundles agree.
        """
        roster, person = self._roster, record.person
        with roster.vault.transaction():
            try:
                before = roster.get(person.id)
            except DamagedRecord:  # Whether they were suspended here is lost, so they now are.
                before = None
                self._suspended.put(person.id, b"")
            fits = record.template is None or record.bundle == roster.bundles.current_id
            # The same enrolment: keep what this door has learnt of their face since.
            known = before is not None and before.enrolled == person.enrolled
            template = record.template if fits and not known else None
            held = before.suspended_here if before else self._was_suspended(person.id)
            person = replace(
                person,
                owner=self._owner,
                suspended_by_owner=person.suspended,
                suspended_here=held,
                enrolled=person.enrolled if record.template and (fits or known) else None,
            )
            if person != before:
                roster.store.put(person, template)
                self._suspended.delete(person.id)
                roster.vault.audit("person_synced", person=person.id, actor=self._actor)
        return fits

    def remove(self, person_id: str, *, erased: bool = True) -> None:
        """Remove a person, if they are here and the owner's. If not `erased`, it keeps them."""
        with self._roster.vault.transaction():
            try:
                person = self._roster.get(person_id)
            except DamagedRecord:  # Only the owner knows this ID.
                person = Person(person_id, "", owner=self._owner, suspended_here=True)
            if person and self._owns(person):
                if person.suspended_here:
                    self._suspended.put(person_id, b"")
                self._roster.store.remove(person_id)
                event = "person_removed" if erased else "person_taken_off"
                self._roster.vault.audit(event, person=person_id, actor=self._actor)

    def _was_suspended(self, person_id: str) -> bool:
        return self._suspended.readable(person_id, damaged=b"") is not None

    def _owns(self, person: Person) -> bool:
        return person.owner == self._owner
