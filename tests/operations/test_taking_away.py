"""What is taken away stays away, whatever follows, until someone gives it back by name."""

import io
import shutil
import tempfile
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from facegate.errors import FacegateError
from facegate.operations import faces, lockouts, people
from facegate.operations.auth import administrators, kiosk
from facegate.operations.importing import people_sync
from facegate.operations.importing.people_import import import_people
from facegate.operations.recovery import backup
from facegate.operations.reports.exports import export_people
from facegate.records import Roster
from facegate.records.door.door_store import DoorStore
from facegate.schedule import Schedule
from facegate.vault import Lockout, archive
from facegate.vault.sealing import Sealer
from tests.support.state import new_roster

ME = {"actor": "test"}
SECRET = "plum kettle under snow"
CARDS = {"Ann": ["1001", "1002"], "Bo": ["2001", "2002"]}
CONSENT = date(2020, 1, 1)
NEW_YEAR = date(2040, 1, 1)
# For each term of access: a value that gives it, and one that takes it away.
TERMS = {
    "valid_from": (date(2020, 1, 1), date(2021, 1, 1)),
    "valid_until": (NEW_YEAR, date(2039, 1, 1)),
    "schedule": (None, "Day"),
    "groups": (["lab"], []),
    "face_exempt": (True, False),
}

terms = st.sampled_from(list(TERMS))
names = st.sampled_from(list(CARDS))
earlier = st.integers(0, 3)


class TakingAway(RuleBasedStateMachine):
    """`taken` is the model: the rights that an operation removed and none has returned."""

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.roster = new_roster(self.folder / "state")
        self.taken, self.erased, self.tokens, self.copies = set(), set(), [], []
        self.roster.schedules.set(Schedule.parse("Day", "Mon-Fri 08:00-18:00"), **ME)
        self.last_day = NEW_YEAR

    def teardown(self):
        self.roster.vault.close()
        shutil.rmtree(self.folder)

    def rights(self):
        """All that the folder now allows."""
        roster, locked_out = self.roster, lockouts.failures(self.roster)
        rights = {("administrator", user) for user in administrators.names(roster)}
        rights |= {("token", token) for token in self.tokens if kiosk.application(roster, token)}
        rights |= set() if DoorStore(roster).lockdown else {("door", "open")}
        for person in roster.all():
            held = {
                "record": True,
                "entry": not person.suspended,
                "attempts": person.id not in locked_out,
                "consent": person.consent,
                "face": roster.store.template(person.id),
                "valid_from": person.valid_from != TERMS["valid_from"][1],
                "valid_until": (person.valid_until or date.max) >= NEW_YEAR,
                "schedule": person.schedule is None,
                "groups": person.groups,
                "face_exempt": person.face_exempt,
            }
            rights |= {(person.id, right) for right in (*filter(held.get, held), *person.cards)}
        return rights

    def take(self, operation, *args, **options):
        before = self.rights()
        operation(*args, **options)
        self.taken |= before - self.rights()

    def give(self, subject, *rights):
        given = {(subject, right) for right in rights}
        assert given <= self.rights()
        self.taken -= given

    @invariant()
    def nothing_taken_has_come_back(self):
        assert not self.taken & self.rights()

    @initialize()
    def begin(self):
        self.add("Ann")
        administrators.set_password(self.roster, "owner", SECRET, **ME)
        self.give_to_the_site("administrator")
        self.give_to_the_site("token")
        self.copy()

    @rule(name=names)
    def add(self, name):
        if not self.roster.by_name(name):
            details = {"name": name, "external_id": f"{name}-1", "cards": CARDS[name][:1]}
            people.add(self.roster, details | {t: v for t, (v, _) in TERMS.items()}, **ME)
            self.give_to(name, "face")
            self.erased.discard(name)

    @rule(name=names, what=st.sampled_from(["card", "entry", "consent", "face", "attempts", "all"]))
    def take_from(self, name, what):
        roster = self.roster
        if (person := roster.by_name(name)) is None:
            return
        if what == "card":
            self.take(people.replace_cards, roster, person.id, person.cards[1:], **ME)
        elif what == "entry":
            self.take(people.suspend, roster, person.id, **ME)
        elif what == "consent":
            self.take(people.update, roster, person.id, {"consent": None}, **ME)
        elif what == "face":
            self.take(faces.delete, roster, person.id, **ME)
        elif what == "attempts":
            self.take(DoorStore(roster).record, [], {person.id: Lockout(5)})
        else:
            self.take(people.remove, roster, person.id, **ME)
            self.erased.add(name)
        gone = {"card": "".join(person.cards[:1]), "all": "record"}.get(what, what)
        assert (person.id, gone) not in self.rights()

    @rule(name=names, what=st.sampled_from([0, 1, "entry", "face", "attempts"]))
    def give_to(self, name, what):
        roster = self.roster
        if (person := roster.by_name(name)) is None:
            return
        if what == "entry":
            people.resume(roster, person.id, **ME)
        elif what == "face":
            people.update(roster, person.id, {"consent": CONSENT}, **ME)
            roster.set_template(person.id, b"face", bundle_id=None, **ME)
            self.give(person.id, "consent")
        elif what == "attempts":
            lockouts.clear(roster, person.id, **ME)
        else:
            people.add_card(roster, person.id, what := CARDS[name][what], **ME)
        self.give(person.id, what)

    @rule(name=names, term=terms)
    def narrow(self, name, term):
        if person := self.roster.by_name(name):
            self.take(people.update, self.roster, person.id, {term: TERMS[term][1]}, **ME)
            assert (person.id, term) not in self.rights()

    @rule(name=names, term=terms)
    def widen(self, name, term):
        if person := self.roster.by_name(name):
            people.update(self.roster, person.id, {term: TERMS[term][0]}, **ME)
            self.give(person.id, term)

    @rule(name=names)
    def renew_from_a_newer_list(self, name):
        """Even a newer list does not lift a leaving date that was set by hand."""
        if person := self.roster.by_name(name):
            self.last_day += timedelta(1)
            listed = {"external_id": person.external_id, "valid_until": self.last_day}
            people_sync.sync(self.roster, listed, **ME)

    @rule(what=st.sampled_from(["door", "administrator", "token"]))
    def take_from_the_site(self, what):
        if what == "door":
            self.take(DoorStore(self.roster).save_lockdown, True)
        elif what == "administrator" and "eve" in administrators.names(self.roster):
            self.take(administrators.remove, self.roster, "eve", **ME)
        elif what == "token" and kiosk.applications(self.roster):
            self.take(kiosk.remove, self.roster, "till", **ME)

    @rule(what=st.sampled_from(["door", "administrator", "token"]))
    def give_to_the_site(self, what):
        if what == "door":
            DoorStore(self.roster).save_lockdown(False)
            self.give("door", "open")
        elif what == "administrator":
            administrators.set_password(self.roster, "eve", SECRET, **ME)
            self.give("administrator", "eve")
        elif not kiosk.applications(self.roster):
            self.tokens.append(kiosk.add(self.roster, "till", **ME))

    @rule()
    def copy(self):
        """Make a backup and an export, and begin a command that will finish later."""
        path, sheet = self.folder / f"backup{len(self.copies)}", io.StringIO(newline="")
        backup.back_up(self.roster, path, SECRET, **ME)
        export_people(self.roster, sheet, **ME)
        self.copies.append(
            (path, sheet.getvalue().encode(), self.roster.all(), self.roster.revision)
        )

    def _copy(self, number):
        return self.copies[number % len(self.copies)]

    @rule(number=earlier)
    def restore(self, number):
        self.roster.vault.close()
        assert backup.restore(self._copy(number)[0], SECRET, self.roster.state, **ME).complete
        self.roster = Roster.open(self.roster.state)
        # No command outlives a restore, which needs the folder to itself.
        self.copies = [(path, sheet, [], 0) for path, sheet, _, _ in self.copies]

    @rule(number=earlier)
    def import_an_old_export(self, number):
        absent = {name for name in self.erased if not self.roster.by_name(name)}
        with suppress(FacegateError):
            import_people(self.roster, self._copy(number)[1], **ME)
        assert not any(map(self.roster.by_name, absent))

    @rule(number=earlier)
    def sync_an_old_list(self, number):
        for person in self._copy(number)[2]:
            fields = ("name", "external_id", "cards", *TERMS)
            people_sync.sync(self.roster, {f: getattr(person, f) for f in fields}, **ME)

    @rule(number=earlier)
    def finish_a_slow_edit(self, number):
        _, _, seen, since = self._copy(number)
        for person in seen:
            details = {"add_cards": person.cards} | ({"consent": CONSENT} if person.consent else {})
            details |= {term: getattr(person, term) for term in TERMS}
            with suppress(FacegateError):
                people.update(self.roster, person.id, details, since=since, **ME)


@pytest.fixture(autouse=True)
def _quick_hashes(monkeypatch):
    monkeypatch.setattr(archive, "_sealer", lambda *_: Sealer(bytes(32)))


def test_nothing_taken_away_comes_back_as_a_side_effect():
    # Shrinking takes minutes. Add Phase.shrink to get a short example of a failure.
    quick = settings(max_examples=30, stateful_step_count=25, phases=[Phase.generate])
    run_state_machine_as_test(TakingAway, settings=quick)
