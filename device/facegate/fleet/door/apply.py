"""Applies the hub's changes to a door's people, schedules and retention settings."""

from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from facegate.fleet.protocol import outdated, stored
from facegate.fleet.protocol.messages import (
    Inventory,
    Page,
    SharedSettings,
    SyncHeader,
    Update,
    stamp,
)
from facegate.fleet.protocol.stored import Membership
from facegate.records import PeopleError, Person, Roster, card_reads
from facegate.records.entitlements import Grants, groups_of
from facegate.records.person import fold
from facegate.records.replica import PersonRecord, Replica
from facegate.records.table import Table
from facegate.vault import DamagedRecord

HUB = "hub"  # The owner of its records, and the actor of its changes.

_ERASED = b"erased"
_WITHDRAWN = b"withdrawn"
_GONE = Table("fleet-gone", bytes, lambda _, present: present == _ERASED)  # How each person went.


class ReplicaWriter:
    """Writes the door's copy of the roster, inside the caller's transaction."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._id = stored.machine_id(roster.vault)
        self._replica = Replica(roster, HUB, actor=HUB)
        self._removed = _GONE(roster)

    def erase(self, header: SyncHeader) -> None:
        """Remove people for good, and their cards from the log. Nothing later brings them back."""
        marks: set[str] = set()
        for person_id in header.erased:
            if self._removed.readable(person_id) != _ERASED:
                self._replica.remove(person_id)
                self._removed.put(person_id, _ERASED)
                marks.update(header.erased_cards.get(person_id, ()))
        card_reads.erase_marked(self._roster, header.mark_key, marks)

    def apply_update(self, update: Update) -> None:
        """Apply the settings, and the latest changes to people, ahead of their pages."""
        self.apply_site_settings(update.site)
        self._take_grants(outdated.grants_in(update, self._id))
        older = [self._converted(person, update) for person in update.recent + update.restricted]
        self.withdraw(update.withdrawn, but=update.people + older)
        self._update_details(update.people + older)

    def _take_grants(self, grants: Grants) -> None:
        with suppress(DamagedRecord):
            if grants == self._roster.site.grants:
                return
        self._roster.site.set_grants(grants)
        self._roster.vault.audit("group_hours_synced", actor=HUB)

    def _converted(self, person: Person, update: Update) -> Person:
        return outdated.from_hub(person, self._holds(person.id), update, self._id)

    def withdraw(self, ids: Iterable[str], *, but: Iterable[Person] = ()) -> None:
        """Remove people, until the hub sends them again."""
        for person_id in set(ids).difference(person.id for person in but):
            if self._holds(person_id) or self._damaged(person_id):
                self._replica.remove(person_id, erased=False)
                self._removed.put(person_id, _WITHDRAWN)

    def keep_only(self, ids: Iterable[str]) -> None:
        for person_id in self._replica.ids().difference(ids):
            self._replica.remove(person_id, erased=False)

    def _update_details(self, people: Iterable[Person]) -> None:
        """Change the details of those who are here, unless that needs a new template."""
        roster = self._roster
        for person in people:
            held = self._holds(person.id)
            if held and person.enrolled in (held.enrolled, None):
                template = (
                    roster.store.readable_template(person.id) if person.has_template else None
                )
                self._replica.put(PersonRecord(person, template, roster.bundles.current_id))

    def apply_page(self, page: Page, update: Update) -> bool:
        """Apply a page. False if some templates were left out, being for another bundle."""
        if page.keep is not None:
            self.keep_only(page.keep)
        records = page.people + [
            replace(record, person=self._converted(record.person, update))
            for record in page.records + page.restricted
        ]
        self.withdraw(page.withdrawn, but=(record.person for record in records))
        fits = True
        for record in records:
            removed = self._removed.readable(record.person.id, damaged=_ERASED)
            if removed == _WITHDRAWN:
                self._removed.delete(record.person.id)
            if removed != _ERASED:
                fits &= self._replica.put(record)
        return fits

    def apply_site_settings(self, site: SharedSettings) -> None:
        """Make the hub's schedules and retention ours, undoing any edit that was made here."""
        roster = self._roster
        roster.pins.trust(HUB, site.pin_key)
        held = roster.schedules.all()
        for schedule in site.schedules:
            if schedule not in held:
                roster.schedules.set(schedule, actor=HUB)
        settings = replace(
            roster.site.settings,
            template_days=site.template_days,
            log_days=site.log_days,
            pictures=site.pictures,
            picture_days=site.picture_days,
            picture_megabytes=site.picture_megabytes,
        )
        if settings != roster.site.settings:
            roster.site.configure(settings, actor=HUB)

    def retire(self, state: Membership, site: SharedSettings) -> tuple[str, ...]:
        """Remove the schedules that the hub has dropped. Returns those that someone still has."""
        had = [*state.retired, *(each.name for each in (state.site or site).schedules)]
        dropped = {fold(name) for name in had} - {fold(each.name) for each in site.schedules}
        for name in dropped:
            with suppress(PeopleError):
                self._roster.schedules.remove(name, actor=HUB)
        return tuple(filter(self._roster.schedules.get, sorted(dropped)))

    def inventory(self, state: Membership) -> Inventory:
        people = (
            person for _, _, person in self._roster.store.changes() if person and person.owner
        )
        removed = list(self._removed.items())
        grants = self._roster.site.grants
        return Inventory(
            stamps={person.id: stamp(person) for person in people},
            erased=[person_id for person_id, how in removed if how == _ERASED],
            withdrawn=[person_id for person_id, how in removed if how == _WITHDRAWN],
            schedules=state.site.schedules if state.site else (),
            grants=grants,
            groups=groups_of(grants),
            group_hours={group: hours for group, hours in grants.items() if hours},
        )

    def _damaged(self, person_id: str) -> bool:
        return self._roster.vault.records("person").damage(person_id) is not None

    def _holds(self, person_id: str) -> Person | None:
        person = self._roster.store.readable(person_id)
        return person if person and person.owner == HUB else None
