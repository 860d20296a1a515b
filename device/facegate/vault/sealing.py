"""Authenticated encryption that binds each value to what it is for."""

import hmac
import secrets
from contextlib import suppress

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from facegate.errors import FacegateError

REPAIR = "repair it with `facegate damage repair`, or from Health in the console"
KEY_BYTES = 32
_NONCE_BYTES = 12
_TAG_BYTES = 16
_SHORTEST = _NONCE_BYTES + _TAG_BYTES
_MAX_CORRECTED_BYTES = 2**15  # The search takes time as the square of the length.


class VaultError(FacegateError):
    """The state folder cannot be opened, read or written."""


class TamperError(VaultError):
    """Stored data is not what facegate wrote."""


class DamagedRecord(TamperError):
    """One record cannot be read. The others can."""

    def __init__(self, space: str, name: str) -> None:
        cause = f"the stored {space} record {name!r} has been changed or damaged"
        super().__init__(cause, REPAIR)
        self.args = (space, name)  # What pickle passes to this constructor.
        self.space = space
        self.name = name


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

    def correct(self, sealed: bytes, purpose: str) -> bytes | None:
        """What was sealed, if exactly one bit has flipped since. The MAC proves which."""
        if not isinstance(sealed, bytes) or not _SHORTEST <= len(sealed) <= _MAX_CORRECTED_BYTES:
            return None
        trial, decrypt, bound = bytearray(sealed), self._cipher.decrypt, purpose.encode()
        for place, byte in enumerate(sealed):
            for bit in range(8):
                trial[place] = byte ^ 1 << bit
                with suppress(InvalidTag):
                    return decrypt(bytes(trial[:_NONCE_BYTES]), bytes(trial[_NONCE_BYTES:]), bound)
            trial[place] = byte
        return None

    def tag(self, message: bytes) -> bytes:
        return hmac.digest(self._hash_key, message, "sha256")[:_TAG_BYTES]
