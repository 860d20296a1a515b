"""What the light and the speaker tell a person, through the real controller and policy."""

from facegate.access import commands
from facegate.access import messages as ev
from facegate.access.decision import Cardholder
from facegate.access.prompts import ENTER_PIN, LOOK, Turn
from facegate.daemon.config import DoorConfig
from facegate.daemon.door.controller import Controller, Ports
from facegate.daemon.door.lookup import SavedState
from facegate.errors import Refusal
from facegate.hardware import simulated
from facegate.hardware.errors import HardwareError
from facegate.hardware.events import BadRead, CardRead, Input, InputChange, PanelLight
from facegate.hardware.phrases import PHRASES
from facegate.hardware.signals import Signal

ADA = Cardholder(id="ada", has_face=True)
BITS = "0" * 25 + "1"


class Door:
    def __init__(self, *, panel=False):
        self.now, self.log, self.inbox, self.attempt = 0, [], [], 0
        self.light = simulated.SimulatedFeedback(lambda: self.now)
        self.speaker = simulated.SimulatedSpeaker(lambda: self.now)
        self.relay = None if panel else simulated.SimulatedRelay(lambda: self.now)
        self.panel = simulated.SimulatedPanel(self.inbox.append) if panel else None
        ports = Ports(
            self.relay,
            [self.light],
            look_up=self._look_up,
            send_to_vision=lambda _: None,
            persist=self.log.append,
            publish=lambda _: None,
            speaker=self.speaker,
            panel=self.panel,
        )
        self.controller = Controller(
            DoorConfig(), ports, 0, ev.ClockReading(2e9, True), SavedState()
        )

    def _look_up(self, request):
        self.attempt = request.attempt
        self.inbox.append(ev.LookUpResult(request.attempt, None if request.card == "9" else ADA))

    def send(self, event=None, after=0):
        self.now += after
        self.controller.step(self.now, event)
        while self.inbox:
            self.controller.step(self.now, self.inbox.pop(0))

    def visit(self, *prompts, reason=None):
        self.send(CardRead("1", BITS))
        for prompt in prompts:
            self.send(ev.Guidance(self.attempt, prompt))
        self.send(ev.FaceResult(self.attempt, None if reason else "ada", reason))

    @property
    def said(self):
        return [phrase for _, phrase in self.speaker.history]

    @property
    def shown(self):
        return [signal for _, signal in self.light.history]

    @property
    def decisions(self):
        return [(e.event, e.reason) for e in self.log if hasattr(e, "event")]


def test_prompts_and_outcomes_are_spoken_and_reasons_are_not():
    door = Door()
    door.visit("too_far", Turn.LEFT, Turn.BACK)
    assert door.said == ["look", "too_far", "turn_left", "turn_back", "granted"]
    door.send(CardRead("9"), after=10)
    door.visit(reason="not_live")
    door.visit(reason="no_match")
    assert door.said[5:] == ["denied", "look", "try_again", "look", "try_again"]


def test_every_prompt_that_a_person_can_act_on_has_a_phrase():
    photos_only = {Refusal.UNREADABLE, Refusal.DIFFERENT_PEOPLE, Refusal.UPSIDE_DOWN}
    nothing_to_do = {Refusal.FROZEN, Refusal.NOT_LIVE}
    assert {LOOK, ENTER_PIN, *Turn, *Refusal} - photos_only - nothing_to_do <= PHRASES.keys()


def test_nobody_is_told_to_come_in_when_the_relay_has_failed(monkeypatch):
    def broken(_):
        raise HardwareError("the relay has gone")

    door = Door()
    monkeypatch.setattr(door.relay, "pulse", broken)
    door.visit()
    assert door.said[-1] == "out_of_service"
    assert Signal.GRANTED not in door.shown


def test_a_bad_read_is_shown_and_logged_sparingly_and_spoils_no_attempt():
    door, bad = Door(), BadRead("40 bits", "set the reader")
    for _ in range(12):
        door.send(bad, after=1)
    assert door.decisions == [("denied", "unreadable_card")] * 2
    assert door.log[0].detail == {"problem": "40 bits: set the reader"}
    assert (door.shown[-1], door.said[-1]) == (Signal.DENIED, "try_again")
    door.send(CardRead("1"))
    door.send(bad)
    assert door.shown[-1] is Signal.LOOK
    door.send(ev.FaceResult(door.attempt, "ada"))
    assert door.relay.unlocked


def test_only_the_panels_own_light_says_come_in():
    door = Door(panel=True)
    door.send(PanelLight(green=True))
    door.visit()
    assert (door.shown, door.said) == ([Signal.LOOK], ["look"])
    assert (list(door.panel.cards), door.decisions) == ([BITS], [("verified", None)])
    door.send(PanelLight(green=True), after=1)
    assert (door.shown[-1], door.said[-1]) == (Signal.GRANTED, "granted")
    door.visit()
    door.send(PanelLight(green=False))
    assert (door.shown[-1], door.said[-1]) == (Signal.DENIED, "denied")
    door.visit()
    door.send(PanelLight(green=True), after=5)
    assert (door.shown[-1], door.said[-1]) == (Signal.IDLE, "verified")


def test_the_panel_gets_no_card_without_a_match_or_in_a_lockdown_and_hears_of_tampering():
    door = Door(panel=True)
    door.send(CardRead("9", BITS))
    door.visit(reason="no_match")
    door.send(ev.VerifyRequest(1, "ada", "kiosk"))
    door.send(ev.FaceResult(door.attempt, "ada"))
    door.send(commands.LockDown(actor="admin"))
    door.visit()
    door.send(InputChange(Input.TAMPER, True))
    assert (list(door.panel.cards), door.panel.tampered) == ([], True)


def test_an_offline_panel_is_a_denial_that_locks_nobody_out():
    door = Door(panel=True)
    door.panel.online = False
    for _ in range(6):
        door.visit()
    assert door.decisions == [("denied", "panel_fault")] * 6
    assert (door.shown[-1], door.said[-1]) == (Signal.DENIED, "out_of_service")


def test_a_held_door_shows_a_denial_through_renewals_and_sounds_for_tampering():
    door = Door()
    door.send(commands.HoldOpen(60, actor="admin"))
    door.send(CardRead("9", BITS), after=1.9)
    for _ in range(3):
        door.send(after=1)
    door.send(InputChange(Input.TAMPER, True))
    shown = [(round(at, 1), signal) for at, signal in door.light.history][-3:]
    assert shown == [(1.9, Signal.DENIED), (3.9, Signal.GRANTED), (4.9, Signal.ALARM)]
