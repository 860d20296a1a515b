"""A hub's standing lockdown orders. Each goes in its door's every header until it is withdrawn."""

import msgspec

from facegate.fleet.protocol.door_state import LockdownOrder
from facegate.records import Roster

_decode = msgspec.msgpack.Decoder(LockdownOrder).decode


class StandingOrders:
    def __init__(self, roster: Roster) -> None:
        self._records = roster.vault.records("fleet-lockdown")

    def all(self) -> dict[str, LockdownOrder]:
        """By door ID. A damaged record was an order too, so a new one stands in for it."""
        return {
            door: _decode(data) if data else LockdownOrder(f"damaged-{revision}", "hub")
            for revision, door, data in self._records.changes(damaged=b"")
            if data is not None
        }

    def put(self, door: str, order: LockdownOrder) -> None:
        self._records.put(door, msgspec.msgpack.encode(order))

    def withdraw(self, door: str) -> None:
        self._records.delete(door)

    def for_new_door(self, predecessor: str | None) -> LockdownOrder | None:
        """The order of the door that it replaces, or else any for the whole site."""
        orders = self.all()
        site = (order for order in orders.values() if order.whole_site)
        return orders.get(predecessor or "") or next(site, None)
