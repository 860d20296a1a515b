"""A hub's standing orders to lock or lock down. Each goes in its door's every header."""

from facegate.access.commands import LockdownOrder
from facegate.fleet.protocol.stored import PairedDoor
from facegate.records import Roster
from facegate.records.door.door_store import may_hold
from facegate.records.table import Restore, Table

ORDERS = Table("fleet-lockdown", LockdownOrder, Restore.PRESENT)  # By door ID.
MISSED_LOCKS = Table("fleet-lock", LockdownOrder, Restore.PRESENT)  # Each door's latest.

_DAMAGED = LockdownOrder("damaged")


class StandingOrders:
    """The lockdown that the hub has ordered at each door, and has not withdrawn."""

    def __init__(self, roster: Roster) -> None:
        self._orders = ORDERS(roster)
        self.put, self.withdraw = self._orders.put, self._orders.delete

    def all(self) -> dict[str, LockdownOrder]:
        """By door ID. A damaged record was an order too, so a new one stands in for it."""
        return {
            door: LockdownOrder(f"damaged-{revision}") if order == _DAMAGED else order
            for revision, door, order in self._orders.changes(damaged=_DAMAGED)
            if order
        }

    def for_new_door(self, predecessor: str | None) -> LockdownOrder | None:
        """The order of the door that it replaces, or else any for the whole site."""
        orders = self.all()
        site = (order for order in orders.values() if order.whole_site)
        return orders.get(predecessor or "") or next(site, None)


def lock_order(roster: Roster, door: PairedDoor) -> LockdownOrder | None:
    """An order to end a hold whose owner here has lost the right, or else a lock that it missed."""
    state = door.health.state
    owner = state.held_by.removeprefix("hub:") if state and state.held_by else ""
    if state and owner != state.held_by and not may_hold(roster, owner):
        return LockdownOrder(f"hold-{state.hold_until}")
    return MISSED_LOCKS(roster).readable(door.id)
