"""Expiry on a hub, which may be a workstation with no daemon to see to it."""

from facegate.hardware.clock import SystemClock
from facegate.people import Roster


def apply_retention(roster: Roster) -> None:
    clock = SystemClock(roster.vault.state)
    roster.maintain(clock.now() if clock.source else None)
