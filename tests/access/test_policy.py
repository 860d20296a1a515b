"""No order of events and clock jumps unlocks the door without a cause, or keeps it so too long.

The machine keeps its own account of who has earned an unlock, from what it sent in alone.
"""

import itertools
import math
from datetime import date

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from msgspec.structs import replace

from facegate.access import messages as ev
from facegate.access.cardholder import Cardholder
from facegate.access.door_monitor import FIRE_PULSE
from facegate.access.reasons import FAILURES, Alarm
from facegate.access.rules import Mode
from tests.support.policy import MONDAY_NOON, Bench

PEOPLE = (
    Cardholder(id="alice", has_pin=True),
    Cardholder(id="slow", has_pin=True, long_unlock=True),
    Cardholder(id="exempt", has_pin=True, face_exempt=True, has_face=False),
    Cardholder(id="expired", has_pin=True, valid_until=date(2026, 12, 31)),
    Cardholder(id="faceless", has_pin=True, has_face=False),
)
PINS = {member.id: f"{number}000" for number, member in enumerate(PEOPLE)}
DAY = 86_400
names = st.sampled_from([*PINS, "stranger"])
members = st.sampled_from(sorted(PINS))
VISITS = st.tuples(
    st.sampled_from(["card", "pin", "face", "check"]),
    st.sampled_from([None, "face", "pin", "suspended", "clock"]),
)


class AnyOrder(RuleBasedStateMachine):
    @initialize(mode=st.sampled_from(Mode), fail_safe=st.booleans())
    def start(self, mode, fail_safe):
        memory = {"fail_safe": fail_safe}
        self.bench = Bench(*PEOPLE, pins=PINS, mode=mode, lockout_after=2, memory=memory)
        self.mode, self.fail_safe = mode, fail_safe
        self.questions = []  # Unanswered: they may be answered late, out of order or twice.
        self.shown = {}  # When each (person, factor) was last presented, and not yet used.
        self.failures = {}
        self.tracks = itertools.count(10)
        self.lockdown = self.fire = False
        self.allowed_until = self.pulse_ends = -math.inf

    def send(self, event, earned=0.0):
        now = self.bench.now
        actions = self.bench.policy.step(now, event)
        for action in actions:
            if isinstance(action, ev.Decided):
                earned = max(earned, self.audit(action))
        if self.fire and self.fail_safe:
            earned = max(earned, FIRE_PULSE)
        self.allowed_until = max(self.allowed_until, now + earned)
        for action in actions:
            if isinstance(action, ev.LookUp | ev.StartCapture):
                self.questions = [*self.questions[-2:], action]
            elif isinstance(action, ev.Unlock):
                self.pulse_ends = now + action.seconds
                assert now < self.pulse_ends <= self.allowed_until + 1e-6
            elif isinstance(action, ev.Lock):
                self.pulse_ends = min(self.pulse_ends, now)

    def audit(self, decided):
        """The seconds of unlock that a decision has earned. Fails if it should not have been."""
        person, now = decided.person, self.bench.now
        count, last = self.failures.get(person, (0, 0))
        if decided.reason is not None:
            if person and decided.reason in FAILURES:
                self.failures[person] = (count + 1, now)
            return 0
        member = self.bench.members[person]
        needed = self.mode.split("+") if decided.ticket is None else ["face"]
        for factor in ["card", "pin"] if member.face_exempt and not decided.ticket else needed:
            assert now - self.shown.pop((person, factor)) < 60
        assert not any([member.suspended, self.lockdown, person in ("expired", "faceless")])
        assert count < 2 or now >= last + 60
        self.failures.pop(person, None)
        return 0 if decided.ticket else 15 if member.long_unlock else 5

    def present(self, person, factor):
        self.shown[person, factor] = self.bench.now

    @rule(person=names)
    def card(self, person):
        self.present(person, "card")
        self.send(ev.Card(person))

    @rule(person=names)
    def pin(self, person):
        self.present(person, "pin")
        for key in PINS.get(person, "9999") + "#":
            self.send(ev.Key(key))

    @rule(track=st.none() | st.integers(1, 3))
    def approach(self, track):
        self.send(ev.FaceInView(track))

    @rule(person=names)
    def check(self, person):
        self.send(ev.VerifyRequest(1, person, "kiosk"))

    @precondition(lambda self: self.questions)
    @rule(which=st.integers(1, 3), face=names)
    def answer(self, which, face):
        question = self.questions[-min(which, len(self.questions))]
        if isinstance(question, ev.LookUp):
            self.send(self.bench.answer(question))
        elif face != "stranger" and question.person in (None, face):
            self.present(face, "face")
            self.send(ev.FaceResult(question.attempt, face))
        else:
            self.send(ev.FaceResult(question.attempt, reason="no_match"))

    @rule(person=members, visits=st.lists(VISITS, min_size=1, max_size=6))
    def visit(self, person, visits):
        """Whole visits with one thing amiss: single events seldom get as far as a decision."""
        for claim, amiss in visits:
            if amiss == "clock":
                self.jump_the_clock(-400, True)
            if claim == "face":
                self.approach(next(self.tracks))
            else:
                getattr(self, claim)(person)
            self.reply(ev.LookUp, person)
            if self.bench.policy.transactions.prompt == "enter_pin":
                self.pin("stranger" if amiss == "pin" else person)
                self.reply(ev.LookUp, person)
            self.suspend(person, amiss == "suspended")
            self.reply(ev.StartCapture, "stranger" if amiss == "face" else person)
            self.reply(ev.LookUp, person)
            self.suspend(person, False)

    def reply(self, kind, face):
        if self.questions and isinstance(self.questions[-1], kind):
            self.answer(1, face)

    @rule(name=st.sampled_from(["exit", "door", "tamper", "fire"]), active=st.booleans())
    def switch(self, name, active):
        if name == "fire":
            self.fire = active
        self.send(ev.Switch(name, active), 5 if name == "exit" and active else 0)
        if name == "exit" and active:
            assert self.pulse_ends >= self.bench.now + 5 - 1e-6

    @rule()
    def unlock_remotely(self):
        self.send(ev.RemoteUnlock("admin"), 0 if self.lockdown else 5)

    @rule(on=st.booleans())
    def lock_down(self, on):
        self.lockdown = on
        self.send(ev.Lockdown(on, "admin"))

    @rule(person=members, suspended=st.booleans())
    def suspend(self, person, suspended):
        self.bench.members[person] = replace(self.bench.members[person], suspended=suspended)

    @rule(problem=st.sampled_from([None, "dead"]))
    def camera(self, problem):
        self.send(ev.Fault(Alarm.CAMERA, problem))

    @rule(days=st.sampled_from([-MONDAY_NOON / DAY, -400, -5, 0, 400]), trusted=st.booleans())
    def jump_the_clock(self, days, trusted):
        self.send(ev.ClockReading(MONDAY_NOON + days * DAY, trusted))

    @rule(seconds=st.sampled_from([0.01, 1, 4.9, 5, 14, 61]))
    def wait(self, seconds):
        end = self.bench.now + seconds
        while self.bench.now < end:
            assert self.bench.policy.due > self.bench.now
            self.bench.now = min(self.bench.policy.due, end)
            self.send(None)

    @invariant()
    def the_policy_and_the_relay_agree(self):
        assert self.bench.policy.door.unlocked == (self.bench.now < self.pulse_ends)

    @invariant()
    def a_fire_keeps_a_fail_safe_lock_open(self):
        assert self.bench.now < self.pulse_ends or not (self.fire and self.fail_safe)


TestAnyOrder = AnyOrder.TestCase
TestAnyOrder.settings = settings(max_examples=400, stateful_step_count=50)
