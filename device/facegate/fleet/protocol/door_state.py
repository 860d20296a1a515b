"""What a hub knows of a running door, and the order that locks one down."""

from typing import Annotated

from msgspec import Meta, Struct

from facegate.daemon.ipc.control_messages import Status

Word = Annotated[str, Meta(pattern=r"^[\w.+!-]{1,64}\Z")]
Actor = Annotated[str, Meta(min_length=1, max_length=190)]


class DoorState(Struct, frozen=True, omit_defaults=True):
    """A running door's lock. `allows` is what its door.toml lets the hub do, such as "unlock"."""

    unlocked: bool = False
    open: bool | None = None
    hold: Word | None = None
    hold_until: Annotated[float, Meta(ge=0, le=2**33)] | None = None
    lockdowns: tuple[Word, ...] = ()  # The IDs of those in force.
    allows: tuple[Word, ...] = ()
    shadow: bool = False
    has_lock: bool = True
    enrolment: tuple[Word, Word] | None = None  # The invitation under way, and its prompt.

    @classmethod
    def of(cls, status: Status) -> "DoorState":
        return cls(
            unlocked=status.unlocked,
            open=status.door_open,
            hold=status.hold,
            hold_until=status.hold_until,
            lockdowns=status.lockdowns,
            allows=status.hub_allowed,
            shadow=status.trial == "shadow",
            enrolment=status.enrolment,
            has_lock=status.has_relay,
        )


class LockdownOrder(Struct, frozen=True):
    """A hub's order to lock down. It never expires, and a door obeys each ID once."""

    id: Word
    actor: Actor
    whole_site: bool = False
