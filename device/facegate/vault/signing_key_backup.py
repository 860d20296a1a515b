"""The recovery file of the site's signing key."""

from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from facegate.signing import fingerprint, save_site_key, site_key
from facegate.vault.archive import Kind, read_archive, write_archive
from facegate.vault.sealing import VaultError

_RECOVERY = Kind(b"FGSIGNER", "recovery file")


def save_recovery(key_path: Path, path: Path, passphrase: str) -> str:
    """Write the key at `key_path` under a passphrase, and return its fingerprint."""
    if not key_path.exists():
        raise VaultError(
            f"there is no signing key at {key_path}", "run this where you build bundles"
        )
    key = site_key(key_path)
    write_archive(path, _RECOVERY, passphrase, [key.private_bytes_raw()])
    return _fingerprint(key)


def recover(path: Path, key_path: Path, passphrase: str) -> str:
    """Put the key back at `key_path`, never over another, and return its fingerprint."""
    (secret,) = read_archive(path, _RECOVERY, passphrase)
    key = Ed25519PrivateKey.from_private_bytes(secret)
    if not key_path.exists():
        save_site_key(key, key_path)
    elif _fingerprint(site_key(key_path)) != _fingerprint(key):
        raise VaultError(f"{key_path} holds another signing key", "move it away first")
    return _fingerprint(key)


def _fingerprint(key: Ed25519PrivateKey) -> str:
    return fingerprint(key.public_key().public_bytes_raw())
