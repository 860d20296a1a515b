"""The keys that the state folder is encrypted under."""

from pathlib import Path

from facegate.admin.operation import operation
from facegate.people import Roster
from facegate.vault import Vault


def hardware_bound(roster: Roster) -> bool:
    """Whether the state folder opens only on this Pi."""
    return roster.vault.hardware_bound


@operation("keys.rotate", locked=False)
def rotate(state: Path, *, actor: str) -> bool:
    """Encrypt everything under new keys. Returns whether they are `hardware_bound`."""
    with Vault.open(state, alone=True) as vault:
        vault.rotate_key(actor=actor)
        return vault.hardware_bound
