"""How often each courier's code has opened this machine's door."""

import msgspec

from facegate.records.hours.visit import OWN_DOOR, Courier
from facegate.records.person import Person
from facegate.records.site import SiteStore
from facegate.vault import Vault

SPACE = "code-uses"
_decode = msgspec.msgpack.Decoder(tuple[int, float]).decode  # The count, and the code's issue.


class CodeUses:
    """The counts are not filed with the person, whom a hub may withdraw and send again."""

    def __init__(self, vault: Vault, site: SiteStore) -> None:
        self._vault = vault
        self._site = site
        self._records = vault.records(SPACE)

    def left(self, person: Person) -> int | None:
        """None for anyone but a courier. A restore may have lost counts, so it voids a code."""
        if (courier := person.courier) is None:
            return None
        if self._site.restored_since(courier.issued):
            return 0
        return max(courier.share(OWN_DOOR) - self._count(person.id), 0)

    def spend(self, person: Person) -> bool:
        """Count a use, on disk. False if none was left."""
        with self._vault.urgently(), self._vault.transaction():
            if not (person.courier and self.left(person)):
                return False
            self._save(person.id, person.courier, self._count(person.id) + 1)
        return True

    def forget(self, *, issued_before: float) -> None:
        for name, data in list(self._records.items()):
            if _decode(data)[1] < issued_before:
                self._records.delete(name)

    def _count(self, person_id: str) -> int:
        data = self._records.get(person_id)
        return 0 if data is None else _decode(data)[0]

    def _save(self, person_id: str, courier: Courier, count: int) -> None:
        self._records.put(person_id, msgspec.msgpack.encode((count, courier.issued)))
