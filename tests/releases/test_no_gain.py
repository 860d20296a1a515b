"""Through any mix of edits, imports, restores, syncs and upgrades, nobody gains a door or an hour
unless a person asked for that gain.

Each run starts from a site that the last release wrote. After every step, each door's own look-up
and policy are asked about every card at several times, and the answers are compared with the last.
"""

import shutil
import tempfile
from contextlib import ExitStack, suppress
from datetime import datetime
from itertools import product
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from facegate.access.decision import Situation, barrier
from facegate.access.messages import LookUp
from facegate.access.rules import Mode
from facegate.daemon.door.lookup import look_up
from facegate.fleet import FleetError
from facegate.fleet.hub import reconcile
from facegate.operations.recovery import guard
from facegate.operations.recovery.salvage import salvage
from facegate.vault import archive
from facegate.vault.sealing import Sealer
from tests.support.command import Facegate
from tests.support.fleet import Site
from tests.support.migrations import upgrading
from tests.support.releases import PASSPHRASE, RELEASES

CARDS = {"Ungrouped": "101", "Clerk": "102", "Both": "104"}
TIMES = {  # A Monday, the Saturday after, and a day past the narrower leaving date.
    name: datetime.fromisoformat(text).astimezone()
    for name, text in {
        "morning": "2035-03-05 09:00",
        "afternoon": "2035-03-05 15:00",
        "evening": "2035-03-05 19:00",
        "Saturday": "2035-03-10 09:00",
        "next year": "2036-03-03 09:00",
    }.items()
}
HOURS = {  # Each with the times that it covers.
    "Mon-Fri 08:00-18:00": {"morning", "afternoon", "next year"},
    "Mon-Fri 14:00-22:00": {"afternoon", "evening"},
    "Daily 06:00-12:00": {"morning", "Saturday", "next year"},
}
names = st.sampled_from(list(CARDS))
groups = st.sampled_from(["staff", "cleaners", "lab"])
schedules = st.sampled_from(["Days", "Evenings", "Mornings"])
doors = st.sampled_from(["here", "front"])


class Entry(NamedTuple):
    """One thing that a door allows."""

    door: str
    name: str
    card: str
    time: str


class NoGain(RuleBasedStateMachine):
    """`asked` holds a test for the gains of each request that has yet to reach its door."""

    written: Path

    @initialize(paired=st.booleans(), upgraded=st.booleans())
    def begin(self, paired, upgraded):
        self.folder, self.upgrade = Path(tempfile.mkdtemp()), ExitStack()
        self.upgrade.enter_context(upgrading(self.folder))
        hub = shutil.copytree(
            self.written / ("works-hub" if paired else "office"), self.folder / "hub"
        )
        self.site, self.cli = Site(self.folder, None), Facegate(hub)
        if paired:
            self.site.adopt(
                "front", shutil.copytree(self.written / "works-door", self.folder / "door")
            )
        self.machines = {"here": self.site.hub, **self.site.doors}
        self.asked = {door: [] for door in self.machines}
        self.undone = set()  # Those whose record a file or a restore may have narrowed.
        self.allowed = self.entries()
        if upgraded:
            self.keep_the_upgrade()
        self.make_copies()

    def teardown(self):
        if hasattr(self, "site"):
            self.site.close()
            self.upgrade.close()
            shutil.rmtree(self.folder)

    def entries(self):
        found = set()
        for (door, machine), card in product(self.machines.items(), [*CARDS.values(), "900"]):
            if holder := look_up(machine.roster, LookUp(1, card=card)).cardholder:
                name = machine.roster.get(holder.id).name
                for time, local in TIMES.items():
                    if barrier(holder, Situation(mode=Mode.CARD_FACE, local_time=local)) is None:
                        found.add(Entry(door, name, card, time))
        return found

    @invariant()
    def nobody_has_gained_unasked(self):
        before, self.allowed = self.allowed, self.entries()
        gained = self.allowed - before
        assert not {e for e in gained if not any(asked(e) for asked in self.asked[e.door])}
        self.asked["here"].clear()

    def ask(self, covers, *command):
        """Run a command by which someone asks for the gains that `covers` accepts."""
        if self.cli.run(*command).status == 0:
            for waiting in self.asked.values():
                waiting.append(covers)

    def at(self, door):
        return ["--door", door] if len(self.machines) > 1 else []

    def person(self, name):
        return self.site.roster.by_name(name)

    # Taking away

    @rule(name=names, group=groups, instead=st.booleans())
    def leave_a_group(self, name, group, instead):
        if person := self.person(name):
            left = [each for each in person.groups if each != group] if instead else []
            self.cli.run("people", "edit", name, "--groups", ",".join(left) or "none")

    @rule(name=names, how=st.sampled_from(["suspend", "revoke-card", "remove", "dates", "hours"]))
    def take_from(self, name, how):
        if how == "dates":
            self.cli.run("people", "edit", name, "--valid-until", "2035-12-31")
        elif how == "hours":
            self.cli.run("people", "edit", name, "--schedule", "Mornings")
        else:
            self.cli.run("people", how, name)

    @rule(group=groups, door=doors)
    def take_a_group_off_a_door(self, group, door):
        self.cli.run("groups", "remove", group, *self.at(door))

    # Asking for more

    @rule(name=names, group=groups, moving=st.booleans())
    def join_a_group(self, name, group, moving):
        if person := self.person(name):
            joined = ",".join([group, *person.groups * (not moving)])
            self.ask(lambda e: e.name == name, "people", "edit", name, "--groups", joined)

    @rule(name=names, how=st.sampled_from(["resume", "card", "--valid-until", "--schedule"]))
    def give_to(self, name, how):
        if how == "resume":
            self.ask(lambda e: e.name == name, "people", "resume", name)
        elif how == "card":
            self.ask(lambda e: e.card == "900", "people", "edit", name, "--card", "900")
        else:
            self.ask(lambda e: e.name == name, "people", "edit", name, how, "none")

    @rule(group=groups, door=doors, schedule=schedules | st.just("none"))
    def give_a_group_hours(self, group, door, schedule):
        members = {person.name for person in self.site.roster.all() if group in person.groups}
        door = door if door in self.machines else "here"
        command = "groups", "set", group, "--schedule", schedule, *self.at(door)
        self.ask(lambda e: e.door == door and e.name in members, *command)

    @rule(schedule=schedules, hours=st.sampled_from(list(HOURS)))
    def change_a_schedule(self, schedule, hours):
        self.ask(lambda e: e.time in HOURS[hours], "schedules", "set", schedule, hours)

    # Files

    @rule(name=names, group=groups)
    def import_a_new_file(self, name, group):
        (path := self.folder / "new.csv").write_text(f"name,groups\n{name},{group}\n")
        self.undone.add(name)
        self.ask(lambda e: e.name == name, "people", "import", path, "--yes")

    @rule()
    def import_the_old_file(self):
        """It may give back what a file or a restore took, and nothing that was taken by hand."""
        undone = set(self.undone)
        self.ask(lambda e: e.name in undone, "people", "import", self.folder / "old.csv", "--yes")

    # Going back in time

    @rule()
    def make_copies(self):
        self.sync()
        (self.folder / "old.csv").unlink(missing_ok=True)
        self.cli.ok("people", "export", self.folder / "old.csv")
        for door, machine in self.machines.items():
            Facegate(machine.state).ok("backup", self.folder / f"{door}.backup", stdin=PASSPHRASE)
        shutil.rmtree(self.folder / "image", ignore_errors=True)
        self.site.hub.reopen(lambda: shutil.copytree(self.cli.state, self.folder / "image"))

    def go_back(self, door, how):
        before = {name: self.person(name) for name in CARDS}
        self.machines[door].reopen(how)
        self.undone |= {name for name in CARDS if self.person(name) != before[name]}

    def restore_onto(self, door, *options):
        command = "restore", self.folder / f"{door}.backup", "--yes", *options
        Facegate(self.machines[door].state).ok(*command, stdin=PASSPHRASE)

    @rule(door=doors)
    def restore(self, door):
        door = door if door in self.machines else "here"
        self.go_back(door, lambda: self.restore_onto(door, "--replace"))
        if door == "front":  # The hub will send again what the door has dropped.
            self.asked[door].append((self.allowed - self.entries()).__contains__)

    @precondition(lambda self: len(self.machines) > 1)
    @rule()
    def replace_a_dead_hub(self):
        """Its owner is warned that the hub's own door forgets. The other door must not."""
        self.sync()
        self.go_back("here", lambda: (shutil.rmtree(self.cli.state), self.restore_onto("here")))
        self.asked["here"].append(lambda e: True)
        self.sync()
        self.undone |= set(CARDS)

    @rule()
    def roll_back_an_upgrade(self):
        def roll_back():
            spoilt = self.cli.state.rename(self.folder / "spoilt")
            salvage(shutil.copytree(self.folder / "image", self.cli.state), spoilt, 0.0)
            shutil.rmtree(spoilt)

        self.go_back("here", roll_back)

    @rule()
    def keep_the_upgrade(self):
        self.upgrade.close()
        for machine in self.machines.values():
            machine.reopen(lambda: None)

    @rule()
    def sync(self):
        if "front" in self.machines:
            self.site.settle()
            with suppress(FleetError):  # It is not on hold.
                reconcile.resume(self.site.roster, reconcile.plan(self.site.roster), actor="test")
                self.undone |= set(CARDS)
                self.site.settle()
            self.nobody_has_gained_unasked()
            self.asked["front"].clear()


@pytest.fixture
def run(models, monkeypatch):
    monkeypatch.setattr(archive, "_sealer", lambda *_: Sealer(bytes(32)))
    monkeypatch.setattr(NoGain, "written", RELEASES[-1].site(), raising=False)
    # Shrinking takes minutes. Add Phase.shrink to get a short example of a failure.
    quick = settings(max_examples=16, stateful_step_count=25, phases=[Phase.generate])
    return lambda: run_state_machine_as_test(NoGain, settings=quick)


def test_nobody_gains_a_door_or_an_hour_unasked(run):
    run()


def test_a_guard_that_lets_old_people_back_is_caught(run, monkeypatch):
    monkeypatch.setattr(guard._Guard, "_gains", lambda *_: False)
    with pytest.raises(AssertionError, match=r"Entry\("):
        run()
