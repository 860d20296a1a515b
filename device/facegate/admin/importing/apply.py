"""Carrying out a plan in short commits, so that others can suspend and revoke meanwhile.

Each row is decided again inside its commit, and only what was also planned is done. So nothing
that changed after the plan was made is overwritten.
"""

import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar, cast

from facegate.admin.importing.decision import FACE, Decision, decide
from facegate.admin.importing.photos import NewFace
from facegate.admin.importing.plan import Plan, Stage, Step
from facegate.admin.importing.report import HeldBack, PersonChange
from facegate.cards import canonical
from facegate.people import Details, PeopleError, Person, Roster

T = TypeVar("T")

COMMIT_SECONDS = 1.0
_PAUSE_SECONDS = 0.12  # A writer that is waiting for SQLite tries every 0.1 s.


class _Outcome(NamedTuple):
    """What became of a step. `shortfall` says why that is less than was planned."""

    change: PersonChange
    shortfall: str = ""


class Applier:
    """Leaves the plan saying what was really done."""

    def __init__(self, roster: Roster, plan: Plan, faces: dict[int, NewFace], actor: str) -> None:
        self._roster = roster
        self._plan = plan
        self._faces = faces
        self._actor = actor
        self._enrolled: dict[int, str] = {}  # IDs, by row number.

    def run(self) -> None:
        self._in_commits(self._plan.leavers, self._suspend)
        if exchanges := [step for step in self._plan.steps if step.stage == Stage.EXCHANGE]:
            outcomes = self._roster.vault.run_long(lambda: self._exchange(exchanges))
            for step, outcome in zip(exchanges, outcomes, strict=True):
                self._record(step, outcome)
        rest = self._plan.steps[len(exchanges) :]
        self._in_commits(
            rest, lambda step: self._record(step, self._apply(step, self._decide(step)))
        )

    def _in_commits(self, items: Iterable[T], work: Callable[[T], None]) -> None:
        remaining = iter(items)
        item = next(remaining, None)
        while item is not None:
            with self._roster.vault.transaction():
                deadline = time.monotonic() + COMMIT_SECONDS
                while item is not None:
                    work(item)
                    item = next(remaining, None)
                    if time.monotonic() >= deadline:
                        break
            if item is not None:
                time.sleep(_PAUSE_SECONDS)

    def _suspend(self, leaver: PersonChange) -> None:
        if person := self._roster.get(leaver.person_id or ""):
            self._roster.update(person.id, actor=self._actor, suspended=True)

    def _exchange(self, steps: list[Step]) -> list[_Outcome]:
        """Free every card that moves before giving any, so that two people can swap."""
        decisions = [self._decide(step) for step in steps]
        for step, decision in zip(steps, decisions, strict=True):
            if step.change.person_id and "cards" in decision.details:
                person = self._roster.require(step.change.person_id)
                keeps = set(map(canonical, decision.details["cards"]))
                kept = [card for card in person.cards if canonical(card) in keeps]
                self._roster.update(person.id, actor=self._actor, cards=kept)
        return list(map(self._apply, steps, decisions))

    def _decide(self, step: Step) -> Decision:
        """The part of a step that still holds."""
        person_id, planned = step.change.person_id, step.change.differences
        try:
            now = decide(
                self._roster, step.row, self._roster.require(person_id) if person_id else None
            )
        except PeopleError:
            return Decision(step.change.name, {}, [], [])
        agreed = [difference for difference in now.differences if difference in planned]
        fields = {"consent" if d.field == FACE and d.old else d.field for d in agreed}
        details = {k: v for k, v in cast(dict[str, Any], now.details).items() if k in fields}
        return now._replace(details=cast(Details, details), differences=agreed)

    def _apply(self, step: Step, decision: Decision) -> _Outcome:
        planned = step.change
        try:
            if decision.differences or decision.confirms_cards:
                with self._roster.vault.transaction():
                    self._store(step, decision)
        except PeopleError as error:
            return _Outcome(PersonChange.of(planned.name, planned.person_id, []), error.cause)
        if missed := [d.field for d in planned.differences if d not in decision.differences]:
            done = PersonChange.of(planned.name, planned.person_id, decision.differences)
            return _Outcome(done, f"{', '.join(missed)} changed during the import")
        return _Outcome(planned)

    def _store(self, step: Step, decision: Decision) -> None:
        roster, person_id = self._roster, step.change.person_id
        if person_id:
            person = roster.update(person_id, actor=self._actor, **decision.details)
        else:
            person = roster.add(decision.details, actor=self._actor)
        if person_id and ("cards" in decision.details or decision.confirms_cards):
            roster.revocations.note_listed(person.id, step.row.details["cards"])
        if any(d.field == FACE and d.new for d in decision.differences):
            self._enrol(person, step.row.number)

    def _enrol(self, person: Person, row: int) -> None:
        from facegate.people.enrolment import store_face

        template, twin = self._faces[row]
        twin_id = self._enrolled.get(twin) if isinstance(twin, int) else twin
        store_face(self._roster, person, template, twin=twin_id, actor=self._actor)
        self._enrolled[row] = person.id

    def _record(self, step: Step, outcome: _Outcome) -> None:
        step.change = outcome.change
        if outcome.shortfall:
            reason = f"not applied in full, since {outcome.shortfall}"
            self._plan.held_back.append(HeldBack(step.row.number, step.change.name, reason))
