"""How often each courier's code has opened this machine's door."""

from facegate.access.commands import OWN_DOOR
from facegate.records.person import Person
from facegate.records.site import SiteStore
from facegate.records.table import Restore, Table
from facegate.vault import Vault

SPACE = "code-uses"
USES = Table(SPACE, tuple[int, float], Restore.PRESENT)  # The count, and when the code was issued.


class CodeUses:
    """The counts of uses. They are kept apart from the person, whom a hub may send afresh."""

    def __init__(self, vault: Vault, site: SiteStore) -> None:
        self._vault = vault
        self._site = site
        self._uses = USES(vault)

    def left(self, person: Person) -> int | None:
        """A courier's uses left, or None for anyone else. A restore voids a code."""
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
            self._uses.put(person.id, (self._count(person.id) + 1, person.courier.issued))
        return True

    def forget(self, *, issued_before: float) -> None:
        for name, (_, issued) in list(self._uses.items()):
            if issued < issued_before:
                self._uses.delete(name)

    def _count(self, person_id: str) -> int:
        return (self._uses.get(person_id) or (0, 0))[0]
