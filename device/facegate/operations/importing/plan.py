"""Everything that an import would change, worked out while other writers carry on."""

import hashlib
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import chain

import msgspec

from facegate.cards import canonical
from facegate.operations.importing.decision import ENROLLED, FACE, RowDecision, decide
from facegate.operations.importing.matching import RowMatcher, label
from facegate.operations.importing.report import Difference, HeldBack, ImportedChange, Problems
from facegate.operations.importing.rows import SheetRow, unpack_details
from facegate.records import Details, PeopleError, Person, Roster, index_keys
from facegate.vault import DamagedRecord

MAX_MOVED_CARDS = 1000
# More leavers than either of these are many. Two never are.
_MANY_LEAVERS, _MANY_LEAVERS_SHARE, _FEW_LEAVERS = 25, 0.1, 2

_ENROL = Difference(FACE, "", ENROLLED)


class ImportStage(IntEnum):
    """The order of the steps: each frees the cards and names that a later one may need."""

    EXCHANGE = 0  # Those between whom a card moves.
    UPDATE = 1
    RENAME = 2
    ADD = 3


class ImportStep(msgspec.Struct, gc=False):
    """What is to be done for one row."""

    row: SheetRow
    change: ImportedChange
    stage: ImportStage
    packed: bytes  # The details to store.
    confirms_cards: bool

    @property
    def details(self) -> Details:
        return unpack_details(self.packed)

    @property
    def enrols(self) -> bool:
        return bool(self.row.photos) and _ENROL in self.change.differences


@dataclass
class ImportPlan:
    """The changes that a file asks for, of the roster as it was at `revision`."""

    revision: int
    steps: list[ImportStep] = field(default_factory=list)
    leavers: list[ImportedChange] = field(default_factory=list)
    held_back: list[HeldBack] = field(default_factory=list)
    unchanged: int = 0
    many_leavers: bool = False
    code: str = ""  # A digest of the changes, and of the records that they apply to.

    def changed_since(self, roster: Roster) -> set[str]:
        """The IDs of those who have since been added, changed or removed, or lost something."""
        spaces = map(roster.vault.records, ("person", "revocation"))
        return {name for records in spaces for _, name, _ in records.read(self.revision)}

    def changes_to(self, ids: set[str]) -> set[tuple[str, Difference]]:
        """What it would change for the people with these IDs."""
        changes = chain((step.change for step in self.steps), self.leavers)
        return {(c.person_id, d) for c in changes if c.person_id in ids for d in c.differences}


def make_plan(
    roster: Roster, rows: list[SheetRow], problems: Problems, *, sync: bool, same_people: bool
) -> ImportPlan:
    planner = _Planner(roster, problems)
    roster.revocations.preload()
    matcher = RowMatcher(roster, rows, problems, same_people=same_people)
    for row in matcher.rows:
        with problems.noting(row.number):
            try:
                person = matcher.match(row.details)
            except DamagedRecord as error:
                planner.pass_over(row, error)
            else:
                planner.add(row, person)
    if sync:
        planner.find_leavers()
    return planner.finish()


class _Planner:
    def __init__(self, roster: Roster, problems: Problems) -> None:
        self._roster = roster
        self._problems = problems
        self._plan = ImportPlan(roster.revision)
        self._digest = hashlib.sha256()
        self._rows: dict[str, SheetRow] = {}  # By the ID of the person matched.
        self._releases: dict[str, ImportStep] = {}  # By the card that the step takes away.
        self._claims: list[tuple[ImportStep, str, Person]] = []  # A card, and who has it now.
        self._namesakes: list[tuple[SheetRow, Person]] = []  # One who has no external ID yet.

    def add(self, row: SheetRow, person: Person | None) -> None:
        if person and (first := self._rows.setdefault(person.id, row)) is not row:
            raise PeopleError(f"{person.label} is also on row {first.number}", "keep one row")
        decision = decide(self._roster, row, person)
        self._plan.held_back += [HeldBack(row.number, decision.name, r) for r in decision.held_back]
        if person and not decision.differences:
            self._plan.unchanged += 1
        if not (decision.differences or decision.confirms_cards):
            return
        change = ImportedChange.of(
            decision.name, person.id if person else None, decision.differences
        )
        renames = "name" in decision.details
        stage = (
            (ImportStage.RENAME if renames else ImportStage.UPDATE) if person else ImportStage.ADD
        )
        whole = decision.details == row.details  # Then the two can share their memory.
        packed = row.packed if whole else msgspec.msgpack.encode(decision.details)
        step = ImportStep(row, change, stage, packed, decision.confirms_cards)
        self._plan.steps.append(step)
        self._digest.update(msgspec.msgpack.encode((change, person)))
        self._note_cards(step, decision, person)
        if renames:
            self._note_name(row, decision, person)

    def pass_over(self, row: SheetRow, damage: DamagedRecord) -> None:
        """Someone whose own record is damaged is denied anyway, so the other rows can go ahead."""
        if damage.space != "person":
            raise damage
        reason = f"left out, since a record that it matches is damaged: {damage.remedy}"
        self._plan.held_back.append(HeldBack(row.number, label(row.details), reason))

    def find_leavers(self) -> None:
        """Everyone who is this machine's own, may enter, and has no row."""
        active = 0
        for _, person_id, person in self._roster.store.changes():
            if person and not (
                person.owner or person.suspended or person.visit or person.application
            ):
                active += 1
                if person_id not in self._rows:
                    suspension = Difference("suspended", "no", "yes")
                    self._plan.leavers.append(
                        ImportedChange.of(person.label, person_id, [suspension])
                    )
        self._plan.leavers.sort(key=lambda change: change.name)
        count = len(self._plan.leavers)
        usual = min(_MANY_LEAVERS, max(_FEW_LEAVERS, _MANY_LEAVERS_SHARE * active))
        self._plan.many_leavers = count > usual or 0 < count == active

    def finish(self) -> ImportPlan:
        if len(self._claims) > MAX_MOVED_CARDS:
            raise PeopleError(
                f"the file gives over {MAX_MOVED_CARDS:,} cards to other people than have them",
                "check that no column was sorted apart from the rest",
            )
        for step, number, holder in self._claims:
            if release := self._releases.get(number):
                step.stage = release.stage = ImportStage.EXCHANGE
            else:
                self._problems.add(
                    step.row.number, index_keys.clash(index_keys.card(number), holder)
                )
        for row, other in self._namesakes:
            if other.id not in self._rows or "external_id" not in self._rows[other.id].details:
                self._problems.add(row.number, index_keys.name_clash(other))
        plan = self._plan
        plan.steps.sort(key=lambda step: step.stage)
        self._digest.update(msgspec.msgpack.encode((plan.leavers, plan.held_back)))
        plan.code = self._digest.hexdigest()[:12]
        return plan

    def _note_cards(self, step: ImportStep, decision: RowDecision, person: Person | None) -> None:
        if "cards" in decision.details:
            had = set(map(canonical, person.cards if person else ()))
            has = set(map(canonical, decision.details["cards"]))
            self._releases |= dict.fromkeys(had - has, step)
            for number in sorted(has - had):
                if holder := self._roster.by_card(number):
                    self._claims.append((step, number, holder))

    def _note_name(self, row: SheetRow, decision: RowDecision, person: Person | None) -> None:
        identified = "external_id" in decision.details or (person and person.external_id)
        for other in self._roster.namesakes(decision.details["name"]):
            if not identified:
                raise index_keys.name_clash(other)
            if not other.external_id:
                self._namesakes.append((row, other))
