"""Mosquitto's own files: its settings, its access list and its passwords."""

import base64
import hashlib
import secrets
from pathlib import Path

from facegate.files import decode_text, write_atomic
from facegate.fleet import FleetError
from facegate.fleet.config import BrokerSettings

HUB, HOME_ASSISTANT = "hub", "homeassistant"  # Accounts. A door's is its ID.
SECRET_FILES = ("broker.key", "passwords", "facegate.acl")  # The broker's user must own these.

_BEGIN = "# facegate rewrites this part. Put your own lines below its end.\n"
_END = "# End of facegate's part.\n"
_ROUNDS = 101  # Mosquitto's own. The passwords are random, so more would add nothing.


def write_settings(folder: Path, broker: BrokerSettings) -> None:
    address = f" {broker.host}" if broker.on_loopback else ""
    settings = f"""\
listener {broker.port}{address}
certfile {folder}/broker.crt
keyfile {folder}/broker.key
use_username_as_clientid true
password_file {folder}/passwords
acl_file {folder}/facegate.acl
max_queued_messages 5000
set_tcp_nodelay true
"""
    access = f"""\
pattern read {broker.prefix}/down/%u/#
pattern read {broker.prefix}/bundle/#
pattern write {broker.prefix}/up/%u
pattern write {broker.prefix}/state/%u/#
pattern write homeassistant/device/%u/config
pattern read homeassistant/facegate/%u/command

user {HUB}
topic readwrite {broker.prefix}/#
topic write homeassistant/device/#

user {HOME_ASSISTANT}
topic read {broker.prefix}/state/#
topic readwrite homeassistant/#
"""
    _write_part(folder / "mosquitto.conf", settings, 0o644)
    _write_part(folder / "facegate.acl", access, 0o600)


class Passwords:
    """A password file. The lines of accounts that are not set or dropped stay as they are."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "passwords"
        self._lines = read_text(self._path).splitlines()

    def __contains__(self, user: str) -> bool:
        return any(line.startswith(f"{user}:") for line in self._lines)

    def set(self, user: str, password: str) -> None:
        salt = secrets.token_bytes(12)
        digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _ROUNDS)
        encoded = b"$".join(map(base64.b64encode, (salt, digest))).decode()
        self.drop(user)
        self._lines.append(f"{user}:$7${_ROUNDS}${encoded}")

    def drop(self, user: str) -> None:
        self._lines = [line for line in self._lines if not line.startswith(f"{user}:")]

    def save(self) -> None:
        write_atomic(self._path, "".join(f"{line}\n" for line in self._lines).encode())


def read_text(path: Path) -> str:
    """A file's text, which is empty if there is no such file."""
    return decode_text(path.read_bytes(), path).replace("\r\n", "\n") if path.exists() else ""


def _write_part(path: Path, part: str, mode: int) -> None:
    before, _, rest = (read_text(path) or _BEGIN + _END).partition(_BEGIN)
    _, found, after = rest.partition(_END)
    if not found:
        raise FleetError(
            f"{path} lacks the comments that mark facegate's part",
            "move it aside, run this again, and add your own lines to the new one",
        )
    write_atomic(path, (before + _BEGIN + part + _END + after).encode(), mode)
