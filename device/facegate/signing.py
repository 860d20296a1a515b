"""The site's Ed25519 key, which signs bundles and rosters."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from facegate.errors import FacegateError
from facegate.files import read_limited, write_atomic


def site_key_path() -> Path:
    """$FACEGATE_SITE_KEY, else `facegate/site.key` in the user's configuration folder."""
    if chosen := os.environ.get("FACEGATE_SITE_KEY"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "facegate/site.key"


def site_key(path: Path | None = None) -> Ed25519PrivateKey:
    """The key at `path`, made on first use."""
    path = path or site_key_path()
    if not path.exists():
        with suppress(FileExistsError):  # Another process made it first.
            save_site_key(Ed25519PrivateKey.generate(), path)
    pem = read_limited(path, 2**20, "a signing key")
    with suppress(ValueError, TypeError, UnsupportedAlgorithm):
        key = serialization.load_pem_private_key(pem, password=None)
        if isinstance(key, Ed25519PrivateKey):
            return key
    raise FacegateError(
        f"{path} is not an Ed25519 signing key", "restore it from its recovery file"
    )


def save_site_key(key: Ed25519PrivateKey, path: Path) -> None:
    """Write the key for its owner alone. An existing file stays, with FileExistsError."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    pem = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.NoEncryption(),
    )
    write_atomic(path, pem, replace=False)


def fingerprint(public_key: bytes) -> str:
    """A public key's name, short enough to compare by eye."""
    return hashlib.sha256(public_key).digest()[:12].hex("-", 2)
