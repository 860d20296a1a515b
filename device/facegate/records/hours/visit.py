"""What a visitor's or a courier's record has beyond a member's."""

from msgspec import Struct

from facegate.access.commands import OWN_DOOR as OWN_DOOR

VISITORS = "visitors"  # The group that a visitor is in by default.


class Visit(Struct, frozen=True, omit_defaults=True):
    """A pass, in Unix times. The start is included and the end is not."""

    start: float
    end: float
    closed: bool = False  # Whether their cards, PIN and face have been deleted since.


class Courier(Struct, frozen=True, omit_defaults=True):
    """The terms of a code that works alone. The code itself is the person's PIN.

    Each door has its own share of the uses, so that the total holds while doors are offline.
    """

    issued: float
    shares: tuple[tuple[str, int], ...]  # Each door's ID, and its uses.
    group: str | None = None  # If set, the code works only where and when that group may enter.

    def share(self, door_id: str) -> int:
        return dict(self.shares).get(door_id, 0)
