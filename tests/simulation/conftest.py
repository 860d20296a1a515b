"""Scenarios run on the same people and state as the daemon's tests."""

from tests.daemon.conftest import cast, roster, site, state

__all__ = ["cast", "roster", "site", "state"]
