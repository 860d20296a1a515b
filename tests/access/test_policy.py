"""No order of events and clock jumps unlocks the door without a cause, or keeps it so too long.

The machine keeps its own account of who has earned an unlock, from what it sent in alone.
"""

import itertools
import math
from datetime import date, datetime

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from msgspec.structs import replace

from facegate.access import commands
from facegate.access import messages as ev
from facegate.access.decision import Cardholder
from facegate.access.door_monitor import FIRE_PULSE, HOLD_PULSE
from facegate.access.policy import Policy
from facegate.access.reasons import FAILURES, Alarm
from facegate.access.rules import Mode, Rules
from facegate.hardware.events import CardRead, Input, InputChange, KeyPress
from facegate.schedule import Schedule
from tests.support.policy import MONDAY_NOON, Bench

VISIT = (MONDAY_NOON + 4, MONDAY_NOON + 120)
CODE_USES = 2
OPEN_MINUTES = ("12:00", "12:02")
HOURS = Schedule.parse("Shop", "Daily 12:00-12:01 12:02-12:03")
PEOPLE = (
    Cardholder(id="alice", has_pin=True),
    Cardholder(id="slow", has_pin=True, long_unlock=True),
    Cardholder(id="exempt", has_pin=True, face_exempt=True, has_face=False),
    Cardholder(id="expired", has_pin=True, valid_until=date(2026, 12, 31)),
    Cardholder(id="faceless", has_pin=True, has_face=False),
    Cardholder(id="guest", has_pin=True, visit=VISIT),
    Cardholder(id="courier", has_pin=True, has_face=False, visit=VISIT, code_uses=CODE_USES),
)
PINS = {member.id: f"{number}000" for number, member in enumerate(PEOPLE)}
PINS |= {"courier": "7770007770", "slow": "1110001110"}  # A member's PIN may look like a code.
DAY = 86_400
names = st.sampled_from([*PINS, "stranger"])
members = st.sampled_from(sorted(PINS))
VISITS = st.tuples(
    st.sampled_from(["card", "pin", "face", "check"]),
    st.sampled_from([None, "face", "pin", "suspended", "clock"]),
)


class AnyOrder(RuleBasedStateMachine):
    @initialize(
        mode=st.sampled_from(Mode),
        fail_safe=st.booleans(),
        first_person_in=st.booleans(),
        codes=st.booleans(),
        hours=st.booleans(),
    )
    def start(self, mode, fail_safe, first_person_in, codes, hours):
        rules = {"mode": mode, "lockout_after": 2, "first_person_in": first_person_in}
        rules |= {"open_hours": "Shop", "courier_codes": codes}
        self.rules = Rules(**rules)
        self.bench = Bench(*PEOPLE, pins=PINS, memory={"fail_safe": fail_safe}, **rules)
        self.mode, self.fail_safe = mode, fail_safe
        self.questions = []  # Unanswered: they may be answered late, out of order or twice.
        self.shown = {}  # When each (person, factor) was last presented, and not yet used.
        self.failures = {}
        self.tracks = itertools.count(10)
        self.lockdown = self.fire = False
        self.allowed_until = self.pulse_ends = -math.inf
        self.clock = ev.ClockReading(MONDAY_NOON, True)
        self.commanded_until = -math.inf
        self.entered, self.ended = set(), set()  # Openings, each named by its date and minute.
        self.deliveries = 0
        self.undisturbed = False  # Whether the clock has been left alone since the last command.
        self.edit_the_hours(hours)

    @property
    def opening(self):
        local = datetime.fromtimestamp(self.clock.epoch + self.bench.now).astimezone()
        minute = f"{local:%H:%M}"
        return (local.date(), minute) if minute in OPEN_MINUTES else None

    @property
    def may_hold(self):
        if self.lockdown or self.fire or not self.clock.trusted:
            return False
        if self.bench.now < self.commanded_until:
            return True
        entered = self.opening in self.entered or not self.rules.first_person_in
        return bool(self.hours and self.opening and entered and self.opening not in self.ended)

    def send(self, event, earned=0.0):
        now = self.bench.now
        actions = self.bench.policy.step(now, event)
        for action in actions:
            if isinstance(action, ev.Decided):
                earned = max(earned, self.audit(action))
        if self.fire and self.fail_safe:
            earned = max(earned, FIRE_PULSE)
        self.allowed_until = max(self.allowed_until, now + earned)
        if self.lockdown or self.fire:
            self.commanded_until, self.entered = -math.inf, set()
        limit = max(self.allowed_until, now + HOLD_PULSE * self.may_hold) + 1e-6
        for action in actions:
            if isinstance(action, ev.LookUp | ev.StartCapture):
                self.questions = [*self.questions[-2:], action]
            elif isinstance(action, ev.PulseRelay):
                self.pulse_ends = now + action.seconds
                assert now < self.pulse_ends <= limit
            elif isinstance(action, ev.Relock):
                self.pulse_ends = min(self.pulse_ends, now)
            elif isinstance(action, ev.Audit) and action.event == "alarm":
                of_the_door = action.reason in (Alarm.FORCED_OPEN, Alarm.HELD_OPEN)
                assert not (of_the_door and self.bench.policy.context.holding)
        assert self.pulse_ends <= limit  # A hold that is over leaves no pulse running.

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
        if member.visit:
            assert self.clock.trusted
            assert VISIT[0] <= self.clock.epoch + now < VISIT[1]
        elif decided.ticket is None:
            self.entered.add(self.opening)
        if person == "courier":
            needed, self.deliveries = ["pin"], self.deliveries + 1
            assert self.rules.courier_codes
            assert self.deliveries <= CODE_USES
            assert decided.ticket is None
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
        self.send(CardRead(person))

    @rule(person=names)
    def pin(self, person):
        self.present(person, "pin")
        for key in PINS.get(person, "9999") + "#":
            self.send(KeyPress(key))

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
        self.send(InputChange(Input(name), active), 5 if name == "exit" and active else 0)
        if name == "exit" and active:
            assert self.pulse_ends >= self.bench.now + 5 - 1e-6

    @rule()
    def unlock_remotely(self):
        self.send(commands.Unlock(actor="admin"), 0 if self.lockdown else 5)

    @rule(seconds=st.sampled_from([1, 30, 3600]))
    def hold_open(self, seconds):
        self.undisturbed = self.bench.policy.context.clock_trusted
        if self.undisturbed:
            self.commanded_until = self.bench.now + seconds
        self.send(commands.HoldOpen(seconds, actor="admin"))

    @rule()
    def end_the_hold(self):
        self.commanded_until, self.entered = -math.inf, set()
        self.ended.add(self.opening)
        self.send(commands.Lock(actor="admin"))

    @rule(exist=st.booleans())
    def edit_the_hours(self, exist):
        self.hours = exist
        self.send(ev.OpenHours(HOURS if exist else None))

    @rule(times=st.integers(1, 3))
    def deliver(self, times):
        self.wait(4.9)
        for _ in range(times):
            self.pin("courier")
            self.reply(ev.LookUp, "courier")
            self.reply(ev.LookUp, "courier")

    @rule()
    def restart(self):
        bench, self.questions, self.failures = self.bench, [], {}
        saved = {"hold": bench.policy.hold.state, "lockdown": self.lockdown}
        right = ev.ClockReading(MONDAY_NOON, True)  # What NTP says at boot must be believed.
        bench.policy = Policy(self.rules, bench.now, right, fail_safe=self.fail_safe, **saved)
        bench.policy.context.read_clock(self.clock)
        self.pulse_ends = min(self.pulse_ends, bench.now)
        self.send(InputChange(Input.FIRE, self.fire))
        self.edit_the_hours(self.hours)

    @rule(on=st.booleans())
    def lock_down(self, on):
        self.lockdown = on
        self.send((commands.LockDown if on else commands.Release)(actor="admin"))

    @rule(person=members, suspended=st.booleans())
    def suspend(self, person, suspended):
        self.bench.members[person] = replace(self.bench.members[person], suspended=suspended)

    @rule(problem=st.sampled_from([None, "dead"]))
    def camera(self, problem):
        self.send(ev.Fault(Alarm.CAMERA, problem))

    @rule(days=st.sampled_from([-MONDAY_NOON / DAY, -400, -5, 0, 400]), trusted=st.booleans())
    def jump_the_clock(self, days, trusted):
        self.clock = ev.ClockReading(MONDAY_NOON + days * DAY, trusted)
        self.ended, self.undisturbed = set(), False
        self.send(self.clock)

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
    def a_command_keeps_the_door_unlocked(self):
        if self.undisturbed and self.bench.now < self.commanded_until - 1e-3:
            assert self.bench.now < self.pulse_ends

    @invariant()
    def a_fire_keeps_a_fail_safe_lock_open(self):
        assert self.bench.now < self.pulse_ends or not (self.fire and self.fail_safe)


TestAnyOrder = AnyOrder.TestCase
TestAnyOrder.settings = settings(max_examples=400, stateful_step_count=50)
