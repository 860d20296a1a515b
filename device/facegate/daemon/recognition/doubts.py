"""Each person's unsettled doubts, so that trying again gains an attacker nothing.

Doubt does not count towards a lockout, which would punish live people. These two rules bound
retries instead. They are kept in memory, and end when the person is accepted or after a quiet hour.
"""

from dataclasses import dataclass

from facegate.matching.challenge import TURNS

_FORGET_SECONDS = 3600.0
_MAX_TURNS = 20


@dataclass
class _Tally:
    doubts: int = 0
    guesses: int = 0  # Challenges in which the head turned.
    last: float = 0.0


class DoubtHistory:
    """After `allowed` attempts in doubt, a person is asked to turn however live they look."""

    def __init__(self, allowed: int) -> None:
        self._allowed = allowed
        self._tallies: dict[str | None, _Tally] = {}

    def must_turn(self, person: str | None, now: float) -> bool:
        """Otherwise a picture could be tried at every angle until the networks liked one."""
        return self._tally(person, now).doubts >= self._allowed

    def turns(self, person: str | None, now: float) -> int:
        """4, then 6, 7, 8 and so on: a recording's chances add up to 1/16 + 1/32 at most."""
        guesses = self._tally(person, now).guesses
        return min(TURNS + 1 + guesses, _MAX_TURNS) if guesses else TURNS

    def add(self, person: str | None, now: float, *, doubts: int = 0, guesses: int = 0) -> None:
        if person is not None:
            old = self._tally(person, now)
            self._tallies[person] = _Tally(old.doubts + doubts, old.guesses + guesses, now)

    def clear(self, person: str) -> None:
        self._tallies.pop(person, None)

    def _tally(self, person: str | None, now: float) -> _Tally:
        tally = self._tallies.get(person)
        return tally if tally and now < tally.last + _FORGET_SECONDS else _Tally()
