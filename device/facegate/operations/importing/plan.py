"""An import's changes: worked out while other writers carry on, then made in one transaction."""

import hashlib
from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from facegate.cards import canonical
from facegate.errors import FacegateError
from facegate.operations.importing.columns import ANSWERS, Answers, remembered
from facegate.operations.importing.decision import RowOutcome, for_member, for_newcomer
from facegate.operations.importing.matching import RowMatcher, label
from facegate.operations.importing.report import (
    Difference,
    HeldBack,
    ImportedChange,
    ImportReport,
    Listing,
    Problems,
)
from facegate.operations.importing.rows import Sheet, SheetRow, unpack_details
from facegate.records import Details, PeopleError, Person, Roster, index_keys
from facegate.records.person import Kind, as_text, new_id
from facegate.records.revocations import REVOCATIONS
from facegate.vault import DamagedRecord, LogFilter, VaultError

if TYPE_CHECKING:
    from facegate.operations.importing.photos import NewFace

ALL = "all"  # In place of a question's code: yes to every question.
MAX_MOVED_CARDS = 1000
# More leavers than either of these are many. Two never are.
_MANY_LEAVERS, _MANY_LEAVERS_SHARE, _FEW_LEAVERS = 25, 0.1, 2

_pack = msgspec.msgpack.encode
_unpack_person = msgspec.msgpack.Decoder(Person).decode
_NO_ROW = SheetRow(0, b"")
_NOBODY = Person("", "")


class _Write(msgspec.Struct, gc=False):
    """What is to be done for one person."""

    row: SheetRow
    person_id: str | None  # None for a newcomer.
    packed: bytes  # A newcomer's whole record, or the details that are listed for anyone else.
    enrols: bool = False
    changes: bool = True  # False if only their layers change.
    renames: bool = False
    confirmed: bool = False


class ImportPlan:
    """The changes that some rows ask for. What is wrong with a row is added to `problems`."""

    def __init__(
        self,
        roster: Roster,
        rows: list[SheetRow],
        problems: Problems,
        *,
        sync: bool = False,
        same_people: bool = False,
        confirm: Collection[str] = (),
    ) -> None:
        self._roster, self._problems, self._revision = roster, problems, roster.revision
        self._sync, self._confirm = sync, set(confirm)
        self._releases: list[_Write] = []  # First, so that two people can swap cards.
        self._leavers: list[_Write] = []
        self._updates: list[_Write] = []
        self._newcomers: list[_Write] = []
        self._claims: list[tuple[SheetRow, str, Person]] = []  # A card, and who has it now.
        self._namesakes: list[tuple[SheetRow, Person]] = []  # One who has no external ID yet.
        self._digest = hashlib.sha256()  # Of the rows that matter, and the records that they meet.
        self._many_leavers = False
        self.matched: dict[str, SheetRow] = {}  # By the person's ID.
        self.held_back: list[HeldBack] = []
        self.questions: list[HeldBack] = []
        self.unchanged = 0

        matcher = RowMatcher(roster, rows, problems, same_people=same_people)
        self._has_ids = any("external_id" in row.details for row in rows)
        for row in matcher.rows:
            try:
                if (unheard_of := matcher.is_unheard_of(listed := row.details)) or not (
                    person := matcher.match(listed)
                ):
                    self._plan_newcomer(row, listed, unheard_of=unheard_of)
                else:
                    self._plan_update(row, person)
            except VaultError as error:
                if not (isinstance(error, DamagedRecord) and error.space == "person"):
                    raise
                # Someone whose own record is damaged is denied anyway, so the rest can go ahead.
                reason = f"left out, since a record that it matches is damaged: {error.remedy}"
                self.held_back.append(HeldBack(row.number, label(row.details), reason))
            except FacegateError as error:
                problems.add(row.number, error)
        self._updates.sort(key=lambda step: step.renames)  # After namesakes have got their IDs.
        self._plan_moves()
        for row, other in self._namesakes:
            if other.id not in self.matched or "external_id" not in self.matched[other.id].details:
                problems.add(row.number, index_keys.name_clash(other))
        if sync:
            self._plan_leavers()

    def is_current(self) -> bool:
        """Whether nothing that the plan rests on has changed since it was made."""
        spaces = map(
            self._roster.vault.records, ("person", "revocation", "layers", "schedule", "site")
        )
        return not any(next(records.read(self._revision), None) for records in spaces)

    def enrolments(self) -> list[SheetRow]:
        """The rows whose photos are to be enrolled, in the order in which they will be."""
        return [step.row for step in (*self._updates, *self._newcomers) if step.enrols]

    def report(self, sheet: Sheet, limit: int | None) -> ImportReport:
        """What the plan would do. Call this before `apply`."""
        relisted = {s.person_id for s in self._updates if "cards" in unpack_details(s.packed)}
        changed = [step for step in self._updates if step.changes]
        changed += [step for step in self._releases if step.person_id not in relisted]
        added, changes, leavers = (
            Listing(list(map(self._change, steps[:limit])), len(steps))
            for steps in (self._newcomers, changed, self._leavers)
        )
        return ImportReport(
            columns=sheet.columns,
            added=added,
            changed=changes,
            leavers=leavers,
            held_back=Listing.of(self.held_back, limit),
            questions=Listing.of(self.questions, limit),
            notes=Listing.of(sheet.notes, limit),
            unchanged=self.unchanged,
            enrolled=len(self.enrolments()),
            many_leavers=self._many_leavers,
            code=self._digest.hexdigest()[:12],
        )

    def apply(self, faces: dict[int, "NewFace"], actor: str) -> None:
        """Make the changes, inside a transaction in which the plan `is_current`."""
        roster = self._roster
        for step in (*self._releases, *self._leavers, *self._updates):
            person = roster.require(step.person_id or "")
            details, layers, _ = roster.layers.merge(person, unpack_details(step.packed))
            layers = replace(layers, known=layers.known or step.confirmed)
            roster.update(person.id, actor=actor, layers=layers, **details)
        in_order = sorted(step.packed for step in self._newcomers)  # By ID, as the indexes are.
        roster.add_listed(map(_unpack_person, in_order), actor=actor)
        settled = ALL in self._confirm or (self._newcomers and self._erasures_known)
        if settled and not (answers := remembered(roster)).erasures_known:
            ANSWERS(roster).put(answers | Answers(erasures_known=True))
        enrolled: dict[int, str] = {}  # IDs, by row number.
        for step in (*self._updates, *self._newcomers):
            if step.enrols:
                from facegate.records.faces.enrolment import store_face

                person = roster.require(step.person_id or _unpack_person(step.packed).id)
                template, twin = faces[step.row.number]
                twin_id = enrolled.get(twin) if isinstance(twin, int) else twin
                store_face(roster, person, template, twin=twin_id, actor=actor)
                enrolled[step.row.number] = person.id

    def _plan_newcomer(self, row: SheetRow, listed: Details, *, unheard_of: bool) -> None:
        self._digest.update(row.packed)
        if unheard_of:
            decision = RowOutcome(listed, bool(row.photos), [], [])
        else:
            decision = for_newcomer(self._roster, row, listed)
        if decision.listed and self._has_ids and "external_id" not in listed:
            decision.questions.append("other rows have an ID and this has none. Is it a person?")
        if decision.listed and not self._erasures_known:
            decision.questions.append("an earlier release erased someone. Is this someone else?")
        confirmed = bool(decision.questions) and self._is_confirmed(row)
        self._note(row, decision, label(listed), confirmed=confirmed)
        if decision.listed and (confirmed or not decision.questions):
            person = self._roster.with_details(
                Person(new_id(), "", added_by="import"), decision.listed
            )
            if decision.enrols:
                self._roster.require_consent(person)
            if not unheard_of:
                self._note_needs(row, _NOBODY, person)
            self._newcomers.append(_Write(row, None, _pack(person), decision.enrols))

    def _plan_update(self, row: SheetRow, person: Person) -> None:
        if (first := self.matched.setdefault(person.id, row)) is not row:
            raise PeopleError(f"{person.label} is also on row {first.number}", "keep one row")
        roster, confirmed = self._roster, self._is_confirmed(row)
        layers = roster.layers.of(person)
        decision = for_member(roster, row, person, layers, sync=self._sync, confirmed=confirmed)
        details, relisted, held_back = roster.layers.merge(person, decision.listed, layers)
        decision.held_back.extend(held_back)
        self._note(row, decision, person.label, confirmed=confirmed)
        changes = bool(details or decision.enrols)
        self.unchanged += not changes
        if changes or decision.questions or decision.held_back:
            self._digest.update(_pack((row.packed, person, held_back)))
        if changes:
            after = roster.with_details(person, details)
            if decision.enrols:
                roster.require_consent(after)
            if decision.enrols or details.keys() != {"suspended"}:
                roster.require_own(person)
            self._note_needs(row, person, after)
        if changes or relisted != layers or (confirmed and not layers.known):
            step = _Write(row, person.id, _pack(decision.listed), decision.enrols, changes)
            self._updates.append(replace(step, renames="name" in details, confirmed=confirmed))

    @cached_property
    def _erasures_known(self) -> bool:
        """Whether all who were erased left a revocation, or were visitors or a hub's people."""
        roster, events = self._roster, ("visit_ended", "person_synced")
        if remembered(roster).erasures_known:
            return True
        recorded = REVOCATIONS(roster).records.revisions()
        others = (i for _, i in roster.store.removals() if i not in recorded)
        return all(roster.vault.log.page(LogFilter(i, events), limit=1) for i in others)

    def _is_confirmed(self, row: SheetRow) -> bool:
        return bool(self._confirm) and not self._confirm.isdisjoint((ALL, question_code(row)))

    def _note(self, row: SheetRow, decision: RowOutcome, name: str, *, confirmed: bool) -> None:
        for reason in decision.held_back:
            self.held_back.append(HeldBack(row.number, name, reason))
        if decision.questions and not confirmed:
            asked = " Also, ".join(decision.questions)
            self.questions.append(HeldBack(row.number, name, asked, question_code(row)))

    def _note_needs(self, row: SheetRow, before: Person, after: Person) -> None:
        """Note who else has the cards or the name that this person is to get."""
        for card in sorted(set(map(canonical, after.cards)) - set(map(canonical, before.cards))):
            if holder := self._roster.by_card(card):
                self._claims.append((row, card, holder))
        for other in self._roster.namesakes(after.name) if after.name != before.name else ():
            if not after.external_id:
                raise index_keys.name_clash(other)
            if not other.external_id:
                self._namesakes.append((row, other))

    def _plan_moves(self) -> None:
        """A file may move a card that a file gave, even from someone who has no row in it."""
        if len(self._claims) > MAX_MOVED_CARDS:
            raise PeopleError(
                f"the file gives over {MAX_MOVED_CARDS:,} cards to other people than have them",
                "check that no column was sorted apart from the rest",
            )
        kept: dict[str, set[str]] = {}
        for row, card, holder in self._claims:
            by_hand = self._roster.layers.of(holder).added.get("cards", frozenset())
            if card in by_hand or holder.owner or holder.kind is not Kind.MEMBER:
                self._problems.add(row.number, index_keys.clash(index_keys.card(card), holder))
            else:
                self._digest.update(_pack(holder))
                kept.setdefault(holder.id, set(map(canonical, holder.cards)) - by_hand).remove(card)
        self._releases = [_Write(_NO_ROW, i, _pack({"cards": cards})) for i, cards in kept.items()]

    def _plan_leavers(self) -> None:
        """Everyone who is this machine's own, may enter, and has no row."""
        active, missing, suspension = 0, [], _pack({"suspended": True})
        for _, person_id, person in self._roster.store.changes():
            if person and person.kind is Kind.MEMBER and not (person.owner or person.suspended):
                active += 1
                if person_id not in self.matched:
                    missing.append((person.label, person_id))
        self._leavers = [_Write(_NO_ROW, person_id, suspension) for _, person_id in sorted(missing)]
        self._digest.update(_pack(sorted(missing)))
        usual = min(_MANY_LEAVERS, max(_FEW_LEAVERS, _MANY_LEAVERS_SHARE * active))
        self._many_leavers = len(missing) > usual or 0 < len(missing) == active

    def _change(self, step: _Write) -> ImportedChange:
        if step.person_id:
            before = self._roster.require(step.person_id)
            details = self._roster.layers.merge(before, unpack_details(step.packed)).details
            after = self._roster.with_details(before, details)
        else:
            before, details, after = _NOBODY, {}, _unpack_person(step.packed)
        differences = [
            Difference(field, as_text(before, field) if before.id else "", as_text(after, field))
            for field in after.changes_from(before)
        ]
        if before.has_template and details.get("consent", True) is None:
            differences.append(Difference("face", "enrolled", ""))
        differences += [Difference("face", "", "enrolled")] * step.enrols
        return ImportedChange.of(
            (before if before.id else after).label, step.person_id, differences
        )


def question_code(row: SheetRow) -> str:
    """What names a row's question. It is of the row's contents, so it cannot answer another's."""
    return hashlib.sha256(row.packed).hexdigest()[:10]
