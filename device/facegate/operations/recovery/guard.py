"""The guard for going back in time: putting back an older copy of a folder gives nobody more.

A restore, and the rollback of a failed upgrade, rebuild the older copy and then call `keep_present`
on it. Where the copy's record would gain anything over the present one, the present one stays
whole and is listed. Each kind of record says what counts as a gain where it is declared (see
`records.table`), and a hub's resume applies the same rules to what its doors report.
"""

import hashlib
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from facegate import site_time
from facegate.operations.recovery.damage import refit_template
from facegate.records import Person, Roster, card_reads, index_keys
from facegate.records.door.door_store import DoorStore
from facegate.records.entitlements import EVERYONE, Grants, entitlements, gains
from facegate.records.schedules import SCHEDULES
from facegate.records.site import OWN_GRANTS
from facegate.records.store import PEOPLE, TEMPLATES
from facegate.records.table import DECLARED, Declaration, Restore, Single, Table
from facegate.text import count
from facegate.vault import LogFilter, TamperError, VaultError

T = TypeVar("T")

# The modules that declare kinds of record, besides those that a `Roster` imports.
_DECLARING = (
    "alerts.destinations",
    "daemon.recognition.process",
    "fleet.door.apply",
    "fleet.door.commands",
    "fleet.hub.registry",
    "operations.importing.columns",
    "records.backups",
    "records.credentials",
    "records.door.trial_store",
    "records.faces.enrolment_requests",
)
Table("secret", bytes, Restore.BACKUP)  # The vault's own.

_LISTED = {
    "schedule": "the schedule {0.name}",
    "fleet-door": "the door {0.name}",
    "grants": "this door's groups",
}


@dataclass
class Kept:
    """What stays as it is now, though the older copy had it otherwise."""

    erased: int = 0
    records: list[str] = field(default_factory=list)  # In words.
    lockdown: bool = False
    void_codes: int = 0  # Couriers' codes and invitations, whose use the copy cannot know of.
    complete: bool = True  # False if some or all of the present folder could not be read.
    same_site: bool = False  # Whether the present folder is known to be the same site's.
    files: list[str] = field(default_factory=list)  # Of settings, which a restore put back.

    def sentences(self) -> Iterator[str]:
        yield from (f"Put back {file}." for file in self.files)
        if self.erased:
            yield f"Still erased: {count(self.erased, 'person', 'people')}."
        yield from (f"Kept as it is now: {record}." for record in sorted(self.records))
        if self.void_codes:
            yield f"Void, so issue again: {count(self.void_codes, 'code')} to deliver or to enrol."
        if self.lockdown:
            yield "The door is still locked down."
        if not self.complete:
            yield "The old folder could not all be read. Repeat what was taken away meanwhile."


class _LastRestore(msgspec.Struct):
    """What tells a second restore that its backup is newer than the one that was restored first."""

    made: float  # When the backup was made, if the folder was empty. Otherwise infinity.
    revision: int  # The folder's, just afterwards.
    replaced: dict[str, bytes] = {}  # The digest of each record that gave way, by space/name.
    held: frozenset[str] = frozenset()  # Those whose deletion would leave no other trace.


_LAST_RESTORE = Single("site", "last-restore", _LastRestore, Restore.BACKUP)


def kinds() -> list[Declaration[Any]]:
    """Every kind of record."""
    for module in _DECLARING:
        import_module(f"facegate.{module}")
    return list(DECLARED.values())


def keep_present(copy: Roster, present: Roster | None, made: float, *, actor: str) -> Kept:
    """Bring into `copy`, which was `made` at a Unix time, what must stay of the `present` folder.

    Of another site's folder, only a lockdown stays.
    """
    kept = Kept()
    with copy.vault.transaction():
        copy.site.mark_restored(made=made, actor=actor)
        if present is not None and DoorStore(present).lockdown:
            DoorStore(copy).save_lockdown(True)
            copy.vault.audit("lockdown", actor=actor, carried_forward=True)
            kept.lockdown = True
        if present is not None and present.vault.site_key == copy.vault.site_key:
            kept.same_site = True
            last = _LastRestore(math.inf, 0, _Guard(copy, present, made, kept, actor).run())
        else:
            spaces = {kind.space for kind in kinds() if kind.restore is Restore.PRESENT}
            held = (f"{s}/{name}" for s in spaces for name in copy.vault.records(s).revisions())
            last = _LastRestore(made, 0, held=frozenset(held))
        _LAST_RESTORE(copy).put(replace(last, revision=copy.revision))
    card_reads.erase(copy)
    now, invited = site_time.now(), map(copy.store.readable, copy.store.invited())
    invitations = (person.invitation for person in invited if person)
    kept.void_codes = sum(bool(p.courier) and not p.visit_over(now) for p in copy.store.visitors())
    kept.void_codes += sum(not i.ending and i.expires > now for i in invitations if i)
    return kept


class _Guard:
    """One comparison of an older copy with the present folder of the same site."""

    def __init__(self, copy: Roster, present: Roster, made: float, kept: Kept, actor: str) -> None:
        self._copy, self._present, self._made = copy, present, made
        self._kept, self._actor = kept, actor
        self._last = _LAST_RESTORE(present).readable() or _LastRestore(math.inf, 0)
        self._replaced: dict[str, bytes] = {}

    def run(self) -> dict[str, bytes]:
        """Returns the digests of the records that gave way."""
        copy = self._copy
        copy.vault.advance_revision(self._present.revision)
        schedules = [schedule.name for schedule in copy.schedules.all()]
        self._records(SCHEDULES, [])
        gone = [index_keys.schedule(s) for s in schedules if not copy.schedules.readable(s)]
        for kind in kinds():
            if kind is OWN_GRANTS and self._present.vault.format < copy.vault.format:
                self._unmigrated_grants()
            elif kind.restore is not Restore.BACKUP and kind not in (SCHEDULES, PEOPLE):
                self._records(kind, gone)
        self._people(gone)
        try:
            lockouts = DoorStore(self._present).lockouts()
        except TamperError:
            lockouts = DoorStore(self._present).copied_lockouts()
        DoorStore(copy).save_lockouts(lockouts)
        with suppress(TamperError):
            copy.vault.log.set_limit(copy.site.settings.log_entries)
        return self._replaced

    def _records(self, kind: Declaration[Any], gone: list[str]) -> None:
        """`gone` are the keys of removed schedules. A record that needs one cannot come back."""
        stranded = {name for key in gone for name in kind.rows(self._copy).names(key)}
        for name, old, now in self._differences(kind):
            if old is None and kind.space == "fleet-door":
                continue  # A pairing needs the hub's own state of that time, which goes back.
            noun = _LISTED.get(kind.name or kind.space)
            stays = kind.stays(old, now) or name in stranded
            if stays and self._keep(kind, name) and noun and old:
                self._kept.records.append(noun.format(old) + " (removed)" * (now is None))

    def _unmigrated_grants(self) -> None:
        """A folder that has yet to migrate has no record of its grants, only what gives them."""
        if OWN_GRANTS.stays(self._copy.site.grants, now := self._present.site.grants):
            self._copy.site.set_grants(now)
            self._kept.records.append(_LISTED["grants"])

    def _people(self, gone: list[str]) -> None:
        copy, present = self._copy, self._present
        stranded = {name for key in gone for name in PEOPLE(copy).names(key)}
        copied = PEOPLE(copy).records.revisions()
        erased = {person_id for _, person_id in present.store.removals()}
        for person_id, old, now in self._differences(PEOPLE):
            if person_id in erased:
                if old:
                    copy.vault.audit("person_removed", person=person_id, actor=self._actor)
                    self._kept.erased += 1
                copy.store.remove(person_id)
                self._keep(PEOPLE, person_id)
            elif person_id not in copied:
                copy.store.remove(person_id)  # Added since. What is filed about them goes too.
            elif now is None:
                self._suspend(person_id)  # What has become of them is not known.
            elif old is None or person_id in stranded or self._gains(old, now):
                self._keep_person(old, now)

    def _differences(self, kind: Declaration[T]) -> Iterator[tuple[str, T | None, T | None]]:
        """The name, old record and present one, wherever the present differs and is later."""
        ours, theirs = (each.vault.records(kind.space) for each in (self._copy, self._present))
        deleted = {name for _, name in theirs.tombstones()}
        deleted -= {name for _, name in ours.tombstones()}
        revisions = theirs.revisions()
        names = {kind.name} if kind.name else {*ours.revisions(), *revisions, *deleted}
        names -= {each.name for each in DECLARED.values() if each.space == kind.space} - {kind.name}
        for name in sorted(names):
            old, key = ours.readable(name), f"{kind.space}/{name}"
            try:
                now = theirs.get(name)
                present = None if now is None else kind.decode(now)
            except (VaultError, msgspec.DecodeError):
                if ours.revision(name) != revisions.get(name):  # Or it has not changed.
                    self._give_up(kind, name)
                continue
            # A record that the last restore left, and that nobody has changed, may be the older.
            left = name not in deleted and revisions.get(name, 0) <= self._last.revision
            left &= now is not None or key not in self._last.held
            before = self._last.replaced.get(key) if left else None
            if before or (now is not None and now != old and kind.restore is not Restore.PRESENT):
                self._replaced[key] = before or _digest(now)
            newer = left and (self._last.made < self._made or before == _digest(old))
            if name in deleted or not (old == now or newer):
                yield name, None if old is None else kind.decode(old), present

    def _gains(self, old: Person, now: Person) -> bool:
        """Whether the old record has a door, an hour or a means of entry that is now lacking."""
        if old.enrolled not in (None, now.enrolled) and self._face_outdated(old.id):
            now = replace(now, enrolled=old.enrolled)
        # A limit counts even while it has no effect: under a suspension, or with no door.
        had, has = (replace(p, suspended_here=False, suspended_by_owner=False) for p in (old, now))
        return PEOPLE.stays(old, now) or gains(
            entitlements(has, self._doors, self._present.schedules.readable),
            entitlements(had, self._doors, self._copy.schedules.readable),
        )

    @cached_property
    def _doors(self) -> dict[str, Grants]:
        """The site's doors, and one that is open to everyone."""
        with suppress(TamperError):
            return self._copy.site.doors() | {"": {EVERYONE: None}}
        return {"": {EVERYONE: None}}

    def _face_outdated(self, person_id: str) -> bool:
        """Whether a change of network, and nothing else, has deleted their face since the copy."""
        with suppress(TamperError):
            only = LogFilter(person_id, ("template_deleted",), since=self._made)
            reasons = {e.details.get("reason") for e in self._present.vault.log.entries(only)}
            withdrawn = self._present.revocations.of(person_id).consent_withdrawn
            return reasons == {"new_network"} and not withdrawn
        return False

    def _keep(self, kind: Declaration[Any], name: str) -> bool:
        """Put the present record, or its absence, in place of the old. False if that fails."""
        self._replaced.pop(f"{kind.space}/{name}", None)
        try:
            self._copy.vault.records(kind.space).copy(name, self._present.vault.records(kind.space))
        except VaultError:  # It is damaged, or the copy's format cannot hold it.
            self._give_up(kind, name)
            return False
        return True

    def _keep_person(self, old: Person | None, now: Person) -> None:
        if not self._keep(PEOPLE, now.id):
            return
        self._list(old or now, now)
        if old is None or old.enrolled != now.enrolled:
            if not self._keep(TEMPLATES, now.id):
                self._copy.delete_template(now.id, actor=self._actor, reason="damaged")
            refit_template(self._copy, now.id, actor=self._actor)

    def _give_up(self, kind: Declaration[Any], name: str) -> None:
        """For a record that has changed, but to what is not known. Only a setting goes back."""
        self._kept.complete = False
        if kind is PEOPLE:
            self._suspend(name)
        elif kind.name is None:
            kind.rows(self._copy).delete(name)

    def _suspend(self, person_id: str) -> None:
        if (old := self._copy.store.readable(person_id)) and not old.suspended_here:
            self._copy.store.put(now := replace(old, suspended_here=True))
            self._list(old, now)

    def _list(self, old: Person, now: Person) -> None:
        fields = now.changes_from(old)
        fields += ["face"] * (now.enrolled != old.enrolled) + ["visit"] * (now.visit != old.visit)
        self._kept.records.append(f"{now.label} ({', '.join(fields) or 'access'})")
        self._copy.vault.audit(
            "person_changed",
            person=now.id,
            actor=self._actor,
            fields=" ".join(fields),
            carried_forward=True,
        )


def _digest(data: bytes | None) -> bytes:
    return hashlib.sha256(data or b"").digest()[:16]
