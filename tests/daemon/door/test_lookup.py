from facegate import site_time
from facegate.hardware.clock import SystemClock
from facegate.operations import visitors


def test_a_couriers_uses_are_counted_across_restarts(start, state, roster):
    SystemClock(state).set(site_time.now())
    issued = visitors.issue_code(roster, "Van", [], 2, None, site_time.now() + 3600, actor="test")
    outcomes = []
    for _ in range(3):
        door = start("relay = {}", "rules.courier_codes = true")
        door.reader.press(f"{issued.code}#")
        outcomes.append((door.until("granted", "denied").reason, door.relay))
    assert [(reason, bool(relay.history)) for reason, relay in outcomes] == [
        (None, True),
        (None, True),
        ("code_used_up", False),
    ]
