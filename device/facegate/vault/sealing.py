"""Authenticated encryption that binds each value to what it is for."""

import hmac
import secrets

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from facegate.errors import FacegateError

KEY_BYTES = 32
_NONCE_BYTES = 12
_TAG_BYTES = 16


class VaultError(FacegateError):
    """The state folder cannot be opened, read or written."""


class TamperError(VaultError):
    """Stored data is not what facegate wrote."""


def new_key() -> bytes:
    return secrets.token_bytes(KEY_BYTES)


class Sealer:
    """Encrypts with ChaCha20-Poly1305, which is quick on a Pi, and makes keyed hashes."""

    def __init__(self, key: bytes) -> None:
        self._cipher = ChaCha20Poly1305(hmac.digest(key, b"seal", "sha256"))
        self._hash_key = hmac.digest(key, b"hash", "sha256")

    def seal(self, plain: bytes, purpose: str) -> bytes:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, plain, purpose.encode())

    def unseal(self, sealed: bytes, purpose: str) -> bytes:
        """What was sealed for this very purpose, or TamperError."""
        try:
            nonce, body = sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:]
            return self._cipher.decrypt(nonce, body, purpose.encode())
        except (InvalidTag, TypeError, ValueError):  # The last two: too short, or not bytes.
            raise TamperError(
                f"the stored {purpose} has been changed or damaged", "restore a backup"
            ) from None

    def tag(self, message: bytes) -> bytes:
        return hmac.digest(self._hash_key, message, "sha256")[:_TAG_BYTES]
