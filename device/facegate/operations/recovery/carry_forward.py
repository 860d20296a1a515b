"""What a restore keeps of the folder that it replaces: all that was taken away since the backup.

Each person ends with only the access that both the backup and their last known record allow.
That record is normally the folder's. But after one restore the folder may itself be behind a later
backup, so the records that a restore supersedes are kept, without names, for the next to consult.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec
from msgspec.structs import replace

from facegate import site_time
from facegate.cards import canonical
from facegate.operations.recovery.carry_forward_hours import HoursCarrier
from facegate.records import Person, Roster
from facegate.records.door.door_store import DoorStore
from facegate.records.hours import code_uses
from facegate.records.restrictions import PERSON_RESTRICTIONS
from facegate.records.store import about
from facegate.vault import LogFilter, TamperError

# Who may administer the folder or call its API. A restore leaves these spaces as they are now.
CREDENTIAL_SPACES = ("web-admin", "web-code", "web-application", "web-kiosk", "api-token")

_SUPERSEDED = "superseded"
_NOBODY = Person("", "")


@dataclass
class Carried:
    """What a restore has kept from the replaced folder."""

    erased: int = 0
    narrowed: dict[str, list[str]] = field(default_factory=dict)  # The fields, by name.
    limits: list[str] = field(default_factory=list)  # Schedules and doors' groups, in words.
    removed_schedules: list[str] = field(default_factory=list)
    void_codes: int = 0  # Couriers' codes and invitations, whose use the backup cannot know of.
    lockdown: bool = False
    complete: bool = True  # False if damage hid some or all of what was taken away.


class _Origin(msgspec.Struct):
    """The backup from which a new folder was made, and the folder's revision just afterwards."""

    made: float
    revision: int


class _PairingState(msgspec.Struct):
    unpaired: bool = False


def carry_forward(old: Roster | None, new: Roster, made: float, *, actor: str) -> Carried:
    """Apply to `new`, which holds a backup `made` at a Unix time, what `old` has taken away."""
    job = None if old is None else _CarryForward(old, new, made, actor)
    site = new.vault.records("site")
    with new.vault.transaction():
        site.delete("origin")
        if job:
            job.run()
        if not (job and job.same_site):
            site.put("origin", msgspec.msgpack.encode(_Origin(made, new.revision)))
    carried = job.carried if job else Carried()
    carried.void_codes = _open_codes(new)
    return carried


def _open_codes(roster: Roster) -> int:
    now = site_time.now()
    couriers = sum(bool(p.courier) and not p.visit_over(now) for p in roster.store.visitors())
    invitations = filter(None, (person.invitation for person in roster.store.invited()))
    return couriers + sum(not each.ending and each.expires > now for each in invitations)


def narrowed(person: Person, last: Person) -> Person:
    """`person`, less any access that `last` does not give. Their face is judged apart."""
    cards = set(map(canonical, last.cards))
    limits: dict[str, Any] = {
        name: getattr(last, name)
        for name in ("schedule", "suspended_here", "suspended_by_owner", *PERSON_RESTRICTIONS)
        if getattr(last, name) != getattr(_NOBODY, name)
    }
    return replace(
        person,
        cards=tuple(card for card in person.cards if canonical(card) in cards),
        pin_hash=person.pin_hash and last.pin_hash,
        face_exempt=person.face_exempt and last.face_exempt,
        valid_from=max(filter(None, (person.valid_from, last.valid_from)), default=None),
        valid_until=min(filter(None, (person.valid_until, last.valid_until)), default=None),
        groups=tuple(group for group in person.groups if group in last.groups),
        consent=last.consent and person.consent,
        **limits,
    )


class _CarryForward:
    def __init__(self, old: Roster, new: Roster, made: float, actor: str) -> None:
        self._old, self._new, self._made, self._actor = old, new, made, actor
        self.carried = Carried()
        keys = (roster.vault.records("secret").get("log") for roster in (old, new))
        self.same_site = len(set(keys)) == 1
        self._behind = 0  # The old folder's records up to this revision are older than the backup.
        self._faces_deleted: set[str | None] = set()

    @cached_property
    def _hours(self) -> HoursCarrier:
        return HoursCarrier(self._old, self._new, self._behind, self._actor)

    def run(self) -> None:
        self._despite_damage(self._lockdown)
        if self.same_site:
            for step in (
                self._read_history,
                self._erasures,
                self._removed_schedules,
                self._people,
                self._revocations,
                self._credentials,
                self._lockouts,
                self._code_uses,
                self._fleet,
                self._limits,
            ):
                self._despite_damage(step)
            passed_over = {space for space, _ in self._old.vault.people_database.suspects}
            self.carried.complete &= not passed_over & {"revocation", "fleet-door", "schedule"}

    def _despite_damage(self, step: Callable[..., None], *args: object) -> bool:
        try:
            step(*args)
        except TamperError:
            self.carried.complete = False
            return False
        return True

    def _lockdown(self) -> None:
        if DoorStore(self._old).lockdown:
            DoorStore(self._new).save_lockdown(True)
            self._new.vault.audit("lockdown", actor=self._actor, carried_forward=True)
            self.carried.lockdown = True

    def _read_history(self) -> None:
        if data := self._old.vault.records("site").get("origin"):
            origin = msgspec.msgpack.decode(data, type=_Origin)
            self._behind = origin.revision if origin.made < self._made else 0
        with suppress(TamperError):  # Release 0.1.0 recorded these nowhere else.
            for entry in self._old.vault.log.entries(LogFilter(events=("template_deleted",))):
                if entry.details.get("reason") in ("requested", "consent_withdrawn"):
                    self._faces_deleted.add(entry.person)

    def _erasures(self) -> None:
        new, known = self._new, {person_id for _, person_id in self._new.store.removals()}
        for _, person_id in self._old.store.removals():
            if new.store.readable(person_id):
                new.vault.audit("person_removed", person=person_id, actor=self._actor)
                self.carried.erased += 1
            elif person_id in known:
                continue
            else:  # Added after the backup. A later backup may hold them, so keep the tombstone.
                new.store.put(replace(_NOBODY, id=person_id, name=person_id))
            new.store.remove(person_id)

    def _removed_schedules(self) -> None:
        self.carried.removed_schedules = self._hours.removed_schedules()

    def _people(self) -> None:
        old, new = self._old.vault, self._new
        revisions = old.records("person").revisions()
        restored = old.records("site").revisions().get("carried", 0)
        erased = {person_id for _, person_id in new.store.removals()}
        superseded = set(old.records(_SUPERSEDED).revisions())
        for person_id in (revisions.keys() | superseded) - erased:
            revision = revisions.get(person_id, 0)
            if person_id in superseded and revision <= restored:
                space = _SUPERSEDED
            elif revision > self._behind:
                space = "person"
            else:
                continue
            readable = self._despite_damage(self._person, person_id, space)
            if not readable and (person := new.store.readable(person_id)):
                self._store(person, replace(person, suspended_here=True))
        new.vault.records("site").put("carried", b"")  # Its revision marks the end of this restore.

    def _person(self, person_id: str, space: str) -> None:
        old, new = self._old, self._new
        last = msgspec.msgpack.decode(old.vault.records(space).get(person_id) or b"", type=Person)
        after = None
        if before := new.get(person_id):
            after, template = narrowed(before, last), None
            if before.has_template and before.enrolled != last.enrolled:
                after, template = self._face(before, after, last)
            if after.schedule in self.carried.removed_schedules:  # They were taken off it first.
                after = replace(after, schedule=last.schedule)
            missing = after.schedule and not new.schedules.get(after.schedule)
            if missing and (schedule := old.schedules.get(after.schedule or "")):
                new.schedules.set(schedule, actor=self._actor)
            self._store(before, after, template)
        superseded = new.vault.records(_SUPERSEDED)
        if after == last:
            superseded.delete(person_id)
        else:
            nameless = replace(last, name="", external_id=None)
            superseded.put(person_id, msgspec.msgpack.encode(nameless), [about(person_id)])

    def _face(self, before: Person, after: Person, last: Person) -> tuple[Person, bytes | None]:
        """A face stays deleted or replaced, unless only expiry or a new network deleted it."""
        old, revocation = self._old, self._old.revocations.of(last.id)
        current = old.get(last.id)
        same_bundle = old.bundles.current_id == self._new.bundles.current_id
        usable = same_bundle and current and current.enrolled == last.enrolled
        if usable and (template := old.store.template(last.id)):
            return replace(after, enrolled=last.enrolled), template
        taken = revocation.face_deleted or revocation.consent_withdrawn
        if (before.consent and not last.consent) or (
            not last.has_template and (taken or last.id in self._faces_deleted)
        ):
            return replace(after, enrolled=None), None
        return after, None

    def _store(self, before: Person, after: Person, template: bytes | None = None) -> None:
        if after != before:
            self._new.store.put(after, template)
            changed = after.changes_from(before) + ["face"] * (after.enrolled != before.enrolled)
            changed += [f for f in PERSON_RESTRICTIONS if getattr(after, f) != getattr(before, f)]
            self.carried.narrowed[after.label] = changed
            self._new.vault.audit(
                "person_changed",
                person=after.id,
                actor=self._actor,
                fields=" ".join(changed),
                carried_forward=True,
            )

    def _revocations(self) -> None:
        """Merge the two records, so that an import after the restore undoes nothing either."""
        new = self._new
        for now in self._old.revocations:
            then, person = (
                new.revocations.readable(now.person),
                new.store.readable(now.person) or _NOBODY,
            )
            held = set(map(new.revocations.card_mark, person.cards))
            withdrawn = now.consent_withdrawn or then.consent_withdrawn
            merged = replace(
                now,
                cards=(now.cards | then.cards) - held,
                consent_withdrawn=withdrawn and not person.consent,
                face_deleted=(now.face_deleted or then.face_deleted) and not person.has_template,
                erased=now.erased or then.erased,
                names=now.names | then.names,
                external_ids=now.external_ids | then.external_ids,
                former_limits=now.former_limits | then.former_limits,
                lost_terms=now.lost_terms | then.lost_terms,
            )
            new.revocations.put(merged)

    def _credentials(self) -> None:
        for space in CREDENTIAL_SPACES:
            records, now = (
                self._new.vault.records(space),
                self._old.vault.records(space).revisions(),
            )
            for name in records.revisions():
                if not 0 < now.get(name, 0) <= self._behind:
                    records.delete(name)
            for name in now:
                if now[name] > self._behind:
                    self._despite_damage(self._copy, space, name)

    def _lockouts(self) -> None:
        old, new = DoorStore(self._old), DoorStore(self._new)
        try:
            now = old.lockouts()
        except TamperError:
            now = old.copied_lockouts()
        then = new.lockouts()
        new.save_lockouts(
            {k: v for k, v in now.items() if k not in then or v.failures > then[k].failures}
        )

    def _code_uses(self) -> None:
        for name, _ in self._old.vault.records(code_uses.SPACE).items():
            self._copy(code_uses.SPACE, name)

    def _fleet(self) -> None:
        """A door that a hub has unpaired stays unpaired, and its orders to lock down stand."""
        for name, _ in self._old.vault.records("fleet-lockdown").items():
            self._copy("fleet-lockdown", name)
        for name, data in self._old.vault.records("fleet-door").items():
            if msgspec.msgpack.decode(data, type=_PairingState).unpaired:
                self._copy("fleet-door", name)

    def _limits(self) -> None:
        for step in self._hours.schedules, self._hours.own_door, self._hours.paired_doors:
            self._despite_damage(lambda step=step: self.carried.limits.extend(step()))

    def _copy(self, space: str, name: str) -> None:
        self._new.vault.records(space).copy(name, self._old.vault.records(space))
