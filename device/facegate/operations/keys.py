"""The keys that the state folder is encrypted under, and the site's signing key."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from facegate.operations.operation import operation
from facegate.operations.recovery import damage
from facegate.records import Roster
from facegate.signing import fingerprint, save_site_key, site_key
from facegate.vault import Vault, VaultError
from facegate.vault.archive import ArchiveKind, read_archive, write_archive

_RECOVERY = ArchiveKind(b"FGSIGNER", "recovery file")


class KeyStatus(NamedTuple):
    """Whether the folder opens only on this Pi, and whether another folder may share its keys."""

    bound: bool
    copied: bool


def status(roster: Roster) -> KeyStatus:
    return KeyStatus(roster.vault.hardware_bound, roster.vault.copied)


@operation("keys.rotate", locked=False)
def rotate(state: Path, *, actor: str) -> bool:
    """Encrypt everything under new keys. Returns whether they are bound to this Pi."""
    with Vault.open(state, alone=True) as vault:
        damage.repair(Roster(vault), actor=actor)  # Once the old key has gone, it is too late.
        vault.rotate_key(actor=actor)
        return vault.hardware_bound


@operation("keys.save_recovery", locked=False)
def save_recovery(state: Path, key: Path, file: Path, passphrase: str, *, actor: str) -> str:
    """Write the signing key to a recovery file, and return its fingerprint."""
    if not key.exists():
        raise VaultError(f"there is no signing key at {key}", "run this where you build bundles")
    saved = site_key(key)
    write_archive(file, _RECOVERY, passphrase, [saved.private_bytes_raw()])
    return _audit(state, "signing_key_saved", saved, actor)


@operation("keys.recover", locked=False)
def recover(state: Path, file: Path, key: Path, passphrase: str, *, actor: str) -> str:
    """Put the signing key back from its file, never over another, and return its fingerprint."""
    (secret,) = read_archive(file, _RECOVERY, passphrase)
    recovered = Ed25519PrivateKey.from_private_bytes(secret)
    if not key.exists():
        save_site_key(recovered, key)
    elif site_key(key).private_bytes_raw() != secret:
        raise VaultError(f"{key} holds another signing key", "move it away first")
    return _audit(state, "signing_key_recovered", recovered, actor)


def _audit(state: Path, event: str, key: Ed25519PrivateKey, actor: str) -> str:
    """Log a key's fingerprint, and return it. A workstation may have no log that we can open."""
    name = fingerprint(key.public_key().public_bytes_raw())
    with suppress(VaultError, PermissionError), Vault.open(state) as vault:
        vault.audit(event, actor=actor, key=name)
    return name
