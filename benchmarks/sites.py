"""What a site gathers beside its members, for the benchmarks of commands and pages."""

from facegate import site_time
from facegate.operations import visitors

_HOUR = 3600


def fill_visitors(roster, count):
    """Passes for the coming days. One in ten is a courier's code."""
    now = site_time.now()
    with roster.vault.transaction():
        for number in range(count):
            start, name = now + number % 100 * _HOUR, f"Visitor {number}"
            if number % 10:
                details = {"name": name, "cards": [str(90_000_000 + number)]}
                visitors.add(roster, details, start, start + _HOUR, actor="bench")
            else:
                visitors.issue_code(roster, name, ["here"], 1, start, start + _HOUR, actor="bench")
