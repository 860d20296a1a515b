"""PINs and codes, kept as slow keyed hashes.

A PIN can claim an identity, so equal PINs must hash alike: the secret key is the only salt.
"""

import hashlib
import re

from facegate.access.rules import LONG_CODE_DIGITS
from facegate.records.person import PeopleError
from facegate.records.table import Restore, Table
from facegate.vault import Vault
from facegate.vault.sealing import new_key

_PIN = re.compile(r"[0-9]{4,12}")
_TYPED = re.compile(rf"[0-9]{{4,{LONG_CODE_DIGITS}}}")
_OWN = ""

PIN_KEYS = Table("pin-key", bytes, Restore.PRESENT)  # By the machine that owns the people.


class Pins:
    """Hashes PINs. That is slow and takes 16 MB, so keep it off the relay's thread."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._keys = PIN_KEYS(vault)

    def own_key(self) -> bytes:
        """The key of the PINs that are set on this machine, made on first use."""
        with self._vault.transaction():
            if (key := self._keys.get(_OWN)) is None:
                self._keys.put(_OWN, key := new_key())
        return key

    def trust(self, owner: str, key: bytes) -> None:
        """Keep another machine's `own_key`, to check the PINs of the people whom it owns."""
        if self._keys.get(owner) != key:
            self._keys.put(owner, key)

    def hash(self, pin: str) -> bytes:
        if not _PIN.fullmatch(pin):
            raise PeopleError("a PIN is 4 to 12 digits")
        return hashed(pin, self.own_key())

    def candidates(self, pin: str) -> list[bytes]:
        """What this PIN or code hashes to under each key that is known here."""
        return [hashed(pin, key) for key in self._keys.values()] if _TYPED.fullmatch(pin) else []


def hashed(digits: str, key: bytes) -> bytes:
    """The keyed hash of a PIN or code. A long code is slow to guess, so its hash is quicker."""
    cost = 2**7 if len(digits) == LONG_CODE_DIGITS else 2**14
    return hashlib.scrypt(digits.encode(), salt=key, n=cost, r=8, p=1, dklen=32)
