import pytest
from msgspec.structs import replace

from facegate.access import messages as ev
from facegate.access.decision import Cardholder
from facegate.access.reasons import Alarm
from facegate.access.rules import Mode
from facegate.access.transaction import PIN_PAUSE
from tests.support.policy import MONDAY_NOON, Bench

CODE = "7301958264"
COURIER = Cardholder(
    id="van", has_pin=True, has_face=False, visit=(MONDAY_NOON, MONDAY_NOON + 600), code_uses=2
)


def door(pins=(), **options):
    return Bench(COURIER, pins={"van": CODE, **dict(pins)}, **{"courier_codes": True} | options)


def typed(bench, digits=CODE):
    bench.pin(digits)
    return bench.outcome


@pytest.mark.parametrize("mode", Mode)
def test_a_code_works_alone_and_only_so_often(mode):
    bench = door(mode=mode)
    bench.send(ev.Fault(Alarm.CAMERA, "dead"))
    assert [typed(bench) for _ in range(3)] == ["accepted", "accepted", "code_used_up"]
    assert bench.of(ev.Audit)[-2].detail == {"factors": "code"}


@pytest.mark.parametrize("mode", Mode)
def test_a_door_takes_no_code_by_default(mode):
    bench = door(mode=mode, courier_codes=False)
    assert typed(bench) == ("code_not_allowed" if mode is Mode.PIN_FACE else "card_needed")


def test_a_denial_spends_no_use():
    bench = door(trusted=False)
    assert typed(bench) == "clock_untrusted"
    bench.send(ev.ClockReading(MONDAY_NOON - 1, True))
    assert typed(bench) == "visit_not_started"
    bench.wait(601)
    assert typed(bench) == "visit_over"
    assert bench.members["van"] == COURIER


def test_the_door_stays_locked_unless_the_use_is_saved():
    bench = door()
    answer = bench.answer
    bench.answer = lambda request: replace(answer(request), spent=False)
    assert typed(bench) == "code_used_up"
    assert bench.relay == []


def test_a_members_long_pin_is_no_code_and_is_not_revealed():
    bench = door({"alice": "1234567890"})
    assert typed(bench, "1234567890") == "unknown_pin"
    assert bench.of(ev.Decided)[-1].person is None


def test_guessing_is_slowed_and_raises_the_alarm():
    bench = door()
    for guess in range(600):
        bench.pin(f"9{guess:09}")
        bench.wait(0.1)
    assert len(bench.of(ev.LookUp)) <= 5 + 60 / PIN_PAUSE
    assert bench.alarms == {Alarm.GUESSING}
    bench.pin(CODE)
    bench.wait(PIN_PAUSE)
    assert bench.outcome == "accepted"
