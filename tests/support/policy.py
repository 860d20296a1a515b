"""The policy on a bench: look-ups are answered from a list of people, and time moves when told."""

from datetime import datetime

from msgspec.structs import replace

from facegate.access import messages as ev
from facegate.access.decision import Cardholder
from facegate.access.policy import Policy
from facegate.access.rules import Rules
from facegate.hardware.events import CardRead, Input, InputChange, KeyPress

MONDAY_NOON = datetime.fromisoformat("2027-01-04 12:00").timestamp()


class Bench:
    """Each member's card is their ID, and their PIN is in `pins`."""

    def __init__(self, *members, pins=(), start=MONDAY_NOON, trusted=True, memory=(), **rules):
        self.members = {member.id: member for member in (Cardholder(id="bob"), *members)}
        self.members.setdefault("alice", Cardholder(id="alice"))
        self.pins = dict(pins)
        self.now = 0.0
        self.actions = []
        self.watching = None
        clock = ev.ClockReading(start, trusted)
        self.policy = Policy(Rules(**rules), self.now, clock, **dict(memory))
        self.send(None)

    def send(self, event):
        for action in self.policy.step(self.now, event):
            self.actions.append((self.now, action))
            if isinstance(action, ev.StartCapture):
                self.watching = action
            elif isinstance(action, ev.LookUp):
                self.send(self.answer(action))

    def answer(self, request):
        holders = [person for person, pin in self.pins.items() if pin == request.pin]
        person = request.person or request.card or next(iter(holders), None)
        pin_right = None if request.pin is None else person in holders
        member = self.members.get(person)
        if spent := bool(request.spend and member and member.code_uses):
            self.members[person] = replace(member, code_uses=member.code_uses - 1)
        return ev.LookUpResult(request.attempt, member, pin_right, spent=spent)

    def wait(self, seconds):
        end = self.now + seconds
        while self.policy.due <= end:
            self.now = max(self.policy.due, self.now)
            self.send(None)
        self.now = end
        self.send(None)

    def card(self, number):
        self.send(CardRead(number))

    def pin(self, digits):
        for key in f"{digits}#":
            self.send(KeyPress(key))

    def face(self, person, reason="no_match"):
        """Show a face, if the door is looking for one. `reason` is given if it does not fit."""
        order, self.watching = self.watching, None
        if order:
            fits = person in self.members and order.person in (None, person)
            self.send(
                ev.FaceResult(order.attempt, person if fits else None, None if fits else reason)
            )

    def attempt(self, card, face, reason="no_match"):
        self.card(card)
        self.face(face, reason)
        return self.outcome

    def switch(self, name, active=True):
        self.send(InputChange(Input(name), active))

    def of(self, kind):
        return [action for _, action in self.actions if isinstance(action, kind)]

    @property
    def outcome(self):
        """Of the latest attempt."""
        return self.of(ev.Decided)[-1].reason or "accepted"

    @property
    def relay(self):
        """(time, seconds of unlock or None for a lock) of each command."""
        return [
            (at, getattr(action, "seconds", None))
            for at, action in self.actions
            if isinstance(action, ev.PulseRelay | ev.Relock)
        ]

    @property
    def logged(self):
        return [record.event for record in self.of(ev.Audit)]

    @property
    def alarms(self):
        return set(self.policy.context.alarms)
