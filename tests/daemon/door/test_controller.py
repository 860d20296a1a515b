from facegate.access import commands
from facegate.access import messages as ev
from facegate.daemon.config import DoorConfig
from facegate.daemon.door.controller import Controller, Ports
from facegate.daemon.door.lookup import SavedState
from facegate.hardware.errors import HardwareError
from facegate.hardware.events import CardRead, Input, InputChange, PartKind, PartStatus
from facegate.hardware.signals import Signal
from facegate.hardware.simulated import SimulatedFeedback, SimulatedRelay


def controller(relay, light):
    news = []
    ports = Ports(relay, [light], news.append, news.append, lambda _: None, news.append)
    return Controller(DoorConfig(), ports, 0, ev.ClockReading(2e9, True), SavedState()), news


def test_a_relay_that_fails_raises_an_alarm_until_it_works(monkeypatch):
    def broken(seconds):
        raise HardwareError("the relay has gone")

    relay = SimulatedRelay(lambda: 0)
    door, news = controller(relay, SimulatedFeedback(lambda: 0))
    with monkeypatch.context() as patch:
        patch.setattr(relay, "pulse", broken)
        door.step(0, InputChange(Input.EXIT, True))
    door.step(1, InputChange(Input.EXIT, True))
    assert [each.event for each in news] == ["exit", "alarm", "exit", "relay_on", "alarm_cleared"]


def test_the_light_follows_the_door():
    light = SimulatedFeedback(lambda: 0)
    door, _ = controller(None, light)
    door.step(0, commands.LockDown(actor="admin"))
    door.step(1, CardRead("1"))
    door.step(1, ev.LookUpResult(1, None))
    door.step(2)
    assert light.history[-1][1] is Signal.DENIED
    door.step(door.due)
    door.step(4, InputChange(Input.TAMPER, True))
    door.step(5, PartStatus("USB reader", HardwareError("unplugged"), PartKind.READER))
    shown = [signal for _, signal in light.history]
    assert shown == [Signal.LOCKDOWN, Signal.DENIED, Signal.LOCKDOWN, Signal.ALARM]
    assert door.policy.context.alarms["reader"] == "USB reader: unplugged"
