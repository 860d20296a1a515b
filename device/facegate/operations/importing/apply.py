"""Carrying out a plan, inside the import's one transaction."""

from itertools import takewhile

from facegate.cards import canonical
from facegate.operations.importing.photos import NewFace
from facegate.operations.importing.plan import ImportPlan, ImportStage, ImportStep
from facegate.records import Person, Roster


class Applier:
    """The roster must be as it was when the plan was made."""

    def __init__(
        self, roster: Roster, plan: ImportPlan, faces: dict[int, NewFace], actor: str
    ) -> None:
        self._roster = roster
        self._plan = plan
        self._faces = faces
        self._actor = actor
        self._enrolled: dict[int, str] = {}  # IDs, by row number.

    def run(self) -> None:
        for leaver in self._plan.leavers:
            self._roster.update(leaver.person_id or "", actor=self._actor, suspended=True)
        # Free every card that moves before giving any, so that two people can swap.
        for step in takewhile(lambda step: step.stage == ImportStage.EXCHANGE, self._plan.steps):
            self._release_cards(step)
        for step in self._plan.steps:
            self._store(step)

    def _release_cards(self, step: ImportStep) -> None:
        if step.change.person_id and "cards" in step.details:
            person = self._roster.require(step.change.person_id)
            keeps = set(map(canonical, step.details["cards"]))
            kept = [card for card in person.cards if canonical(card) in keeps]
            self._roster.update(person.id, actor=self._actor, cards=kept)

    def _store(self, step: ImportStep) -> None:
        roster, details = self._roster, step.details
        if step.change.person_id:
            person = roster.update(
                step.change.person_id, actor=self._actor, imported=True, **details
            )
            if "cards" in details or step.confirms_cards:
                roster.revocations.note_listed(person.id, step.row.details["cards"])
        else:
            person = roster.add(details, actor=self._actor)
        if step.enrols:
            self._enrol(person, step.row.number)

    def _enrol(self, person: Person, row: int) -> None:
        from facegate.records.faces.enrolment import store_face

        template, twin = self._faces[row]
        twin_id = self._enrolled.get(twin) if isinstance(twin, int) else twin
        store_face(self._roster, person, template, twin=twin_id, actor=self._actor)
        self._enrolled[row] = person.id
