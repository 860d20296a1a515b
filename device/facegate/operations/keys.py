"""The keys that the state folder is encrypted under, and the site's signing key."""

from contextlib import suppress
from pathlib import Path

from facegate.operations.operation import operation
from facegate.operations.recovery import damage
from facegate.records import Roster
from facegate.vault import Vault, VaultError, signing_key_backup


def hardware_bound(roster: Roster) -> bool:
    """Whether the state folder opens only on this Pi."""
    return roster.vault.hardware_bound


def copied(roster: Roster) -> bool:
    """Whether the folder is a copy, which shares its keys with the original until `rotate`."""
    return roster.vault.copied


@operation("keys.rotate", locked=False)
def rotate(state: Path, *, actor: str) -> bool:
    """Encrypt everything under new keys. Returns whether they are `hardware_bound`."""
    with Vault.open(state, alone=True) as vault:
        damage.repair(Roster(vault), actor=actor)  # Once the old key has gone, it is too late.
        vault.rotate_key(actor=actor)
        return vault.hardware_bound


@operation("keys.save_recovery", locked=False)
def save_recovery(state: Path, key: Path, file: Path, passphrase: str, *, actor: str) -> str:
    """Write the signing key to a recovery file, and return its fingerprint."""
    fingerprint = signing_key_backup.save_recovery(key, file, passphrase)
    _audit(state, "signing_key_saved", fingerprint, actor)
    return fingerprint


@operation("keys.recover", locked=False)
def recover(state: Path, file: Path, key: Path, passphrase: str, *, actor: str) -> str:
    """Put the signing key back from its recovery file, and return its fingerprint."""
    fingerprint = signing_key_backup.recover(file, key, passphrase)
    _audit(state, "signing_key_recovered", fingerprint, actor)
    return fingerprint


def _audit(state: Path, event: str, fingerprint: str, actor: str) -> None:
    """A workstation may have no state folder that its user can open, and so no log."""
    with suppress(VaultError, PermissionError), Vault.open(state) as vault:
        vault.audit(event, actor=actor, key=fingerprint)
