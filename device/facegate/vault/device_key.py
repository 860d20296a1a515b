"""The device key, which wraps the data key.

It is a random file in the state folder. On a Pi with a one-time-programmable key, a secret derived
from that key is mixed in, so that the SD card opens in no other machine.
"""

import hmac
from contextlib import suppress
from pathlib import Path

import msgspec

from facegate.files import write_atomic
from facegate.vault.sealing import KEY_BYTES, Sealer, TamperError, VaultError, new_key

# facegate-key.service writes this at each boot, since the door may not reach the firmware.
HARDWARE_SECRET = Path("/run/facegate-key/secret-2")
_FIRST_SECRET = "secret"  # Beside it, from the label to which release 0.1.0 bound vaults.
KEY_FILE = "device.key"
_NEXT_KEY_FILE = "device.key.next"
_PURPOSE = "data key"


class WrappedKey(msgspec.Struct, frozen=True):
    """The data key as it is stored."""

    hardware_bound: bool
    sealed: bytes


def wrap(state: Path, data_key: bytes) -> WrappedKey:
    """Wrap under a new device key, bound to this Pi if it can be. Store it, then `settle`."""
    secret, device_key = next(iter(_hardware_secrets()), b""), new_key()
    write_atomic(state / _NEXT_KEY_FILE, device_key)
    return WrappedKey(bool(secret), _sealer(device_key, secret).seal(data_key, _PURPOSE))


def settle(state: Path, wrapped: WrappedKey) -> None:
    """Leave only the key file that `wrapped` needs, finishing a change that was cut short."""
    following = state / _NEXT_KEY_FILE
    if _open(wrapped, following):
        following.replace(state / KEY_FILE)
    following.unlink(missing_ok=True)


def unwrap(state: Path, wrapped: WrappedKey) -> bytes:
    if wrapped.hardware_bound and not _hardware_secrets():
        raise VaultError(
            f"{state} is bound to a Pi's own key, and {HARDWARE_SECRET} cannot be read",
            "on that Pi, run `sudo systemctl restart facegate-key`. On another, restore a backup",
        )
    if data_key := _open(wrapped, state / KEY_FILE) or _open(wrapped, state / _NEXT_KEY_FILE):
        return data_key
    cause = "it belongs to another Pi, or " if wrapped.hardware_bound else ""
    raise TamperError(
        f"{state} does not open: {cause}its {KEY_FILE} is missing or changed", "restore a backup"
    )


def _hardware_secrets() -> list[bytes]:
    """The secrets that this Pi has derived from its key, the newest first."""
    secrets = []
    for file in (HARDWARE_SECRET, HARDWARE_SECRET.with_name(_FIRST_SECRET)):
        with suppress(FileNotFoundError, PermissionError):
            secrets.append(file.read_bytes())
            if len(secrets[-1]) != KEY_BYTES:
                raise VaultError(f"{file} is no key", "run `sudo systemctl restart facegate-key`")
    return secrets


def _sealer(device_key: bytes, secret: bytes) -> Sealer:
    return Sealer(hmac.digest(device_key, secret, "sha256"))


def _open(wrapped: WrappedKey, key_file: Path) -> bytes | None:
    for secret in _hardware_secrets() if wrapped.hardware_bound else [b""]:
        with suppress(FileNotFoundError, TamperError):
            return _sealer(key_file.read_bytes(), secret).unseal(wrapped.sealed, _PURPOSE)
    return None
