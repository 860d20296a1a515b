from facegate.access.context import PolicyContext
from facegate.access.messages import ClockReading
from facegate.access.rules import Rules

EPOCH, DAY = 1_800_000_000.0, 86_400.0


def reads(context, now, offset, actor=None):
    context.now = now
    context.read_clock(ClockReading(EPOCH + offset, True, actor))
    return context.clock_trusted and not context.alarms


def test_a_corrected_leap_clears_and_only_that():
    context = PolicyContext(Rules(), 0, False)
    assert reads(context, 0, 0)
    assert reads(context, 10, 400 * DAY)
    assert not reads(context, 20, -DAY)
    assert not reads(context, 30, 100 * DAY)
    assert reads(context, 3 * DAY, 2)
    assert not reads(context, 3 * DAY + 1, -DAY)


def test_a_clock_that_went_back_is_trusted_once_it_has_caught_up():
    context = PolicyContext(Rules(), 0, False)
    assert reads(context, 0, 0)
    assert not reads(context, 100, -3600)
    assert not reads(context, 3699, -3600)
    assert reads(context, 3701, -3600)
