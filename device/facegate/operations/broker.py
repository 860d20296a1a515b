"""The operation that writes a broker's files, and each machine's fleet.toml, into one folder.

The folder is its only memory. What is there stays, unless the hub or the arguments contradict it.
"""

import ipaddress
import json
import os
import re
import secrets
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from facegate.files import write_atomic
from facegate.fleet import FleetError, mosquitto
from facegate.fleet.config import BrokerSettings, FleetConfig
from facegate.fleet.hub.registry import Registry
from facegate.fleet.mosquitto import HOME_ASSISTANT, HUB, Passwords, read_text
from facegate.formats.toml_io import read_toml
from facegate.operations.operation import operation
from facegate.records import Roster

_HOST_NAME = re.compile(r"(?!-)[a-z0-9-]{1,63}(\.(?!-)[a-z0-9-]{1,63}){0,9}")
_TLS_PORT = 8883


class BrokerFiles(NamedTuple):
    """What setting up a broker has written.

    `changed` has the folder of each machine, by name, whose fleet.toml is new or different.
    """

    settings: Path
    changed: dict[str, Path]
    dropped: list[str]


@operation("fleet.write_broker")
def write_broker(
    roster: Roster,
    folder: Path,
    host: str,
    *,
    actor: str,
    port: int | None = None,
    home_assistant: bool = False,
    reset: Sequence[str] = (),
) -> BrokerFiles:
    """Give every paired door an account, and drop those of unpaired ones.

    `reset` names the machines that get a new password. Without `port`, the last one stays.
    """
    registry, folder = Registry(roster), folder.absolute()
    _ = registry.state  # Only a hub knows the doors.
    names = {HUB: "this hub"} | {door.id: door.name for door in registry.paired()}
    if home_assistant:
        names[HOME_ASSISTANT] = "Home Assistant"
    resetting = {each if each in names else registry.named(each).id for each in reset}
    broker = _address(folder, host, port)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "machines").mkdir(0o700, exist_ok=True)
    passwords = Passwords(folder)
    mosquitto.write_certificates(folder, broker.host)
    mosquitto.write_settings(folder, broker)

    changed, dropped = {}, []
    for user, name in names.items():
        place = _machine_folder(folder, user, name)
        if _write_machine(place, user, broker, passwords, reset=user in resetting):
            changed[name] = place
    for door in registry.all():
        if door.unpaired and door.id in passwords:
            passwords.drop(door.id)
            dropped.append(door.name)
            (_machine_folder(folder, door.id, door.name) / "fleet.toml").unlink(missing_ok=True)
    passwords.save()
    if os.geteuid() == 0:
        with suppress(LookupError):  # Mosquitto is not installed here.
            for name in mosquitto.SECRET_FILES:
                shutil.chown(folder / name, "mosquitto", "mosquitto")
    roster.vault.audit("broker_written", actor=actor, changed=len(changed), dropped=len(dropped))
    return BrokerFiles(folder / "mosquitto.conf", changed, dropped)


def _address(folder: Path, host: str, port: int | None) -> BrokerSettings:
    host = host.strip().lower()
    try:
        host = str(ipaddress.ip_address(host))
    except ValueError:
        if not _HOST_NAME.fullmatch(host):
            raise FleetError(
                f"{host[:80]!r} is not a host's name or address",
                "give the one by which doors reach the broker, such as hub.local, with no port",
            ) from None
    if not str(folder).isprintable():
        raise FleetError("Mosquitto cannot read that folder's name", "choose a plainer one")
    if port is None:
        last = re.search(r"^listener (\d+)", read_text(folder / "mosquitto.conf"), re.MULTILINE)
        port = int(last[1]) if last else _TLS_PORT
    if not 1 <= port <= 65535:
        raise FleetError(f"{port} is not a port", "give a number from 1 to 65535")
    return BrokerSettings(host, port, anonymous=True)


def _machine_folder(folder: Path, user: str, name: str) -> Path:
    """A door's is called after its name and ID, and is still found when it has been renamed."""
    if user in (HUB, HOME_ASSISTANT):
        return folder / "machines" / user
    plain = "-".join(re.findall(r"[^\W_]+", name.lower()))[:40] or "door"
    return next(folder.glob(f"machines/*-{user}"), folder / "machines" / f"{plain}-{user}")


def _write_machine(
    place: Path, user: str, broker: BrokerSettings, passwords: Passwords, *, reset: bool
) -> bool:
    """Bring one machine's files and account up to date. True if it needs the files afresh."""
    path = place / "fleet.toml"
    before = read_text(path)
    if not (before or reset) and user in passwords:
        return False  # Its files have been taken to it, and its account still works.
    password = None
    if before and not reset:
        password = read_toml(path, FleetConfig).broker.password
    password = password or secrets.token_urlsafe(24)
    if reset or user not in passwords:
        passwords.set(user, password)
    values = {"host": broker.host, "port": broker.port, "username": user, "password": password}
    after = before or '[broker]\nca_file = "ca.crt"\n'
    for key, value in reversed(values.items()):
        after = _with_value(after, key, value)
    authority = read_text(place.parents[1] / "ca.crt")
    if (after, authority) == (before, read_text(place / "ca.crt")):
        return False
    place.mkdir(0o700, exist_ok=True)
    write_atomic(place / "ca.crt", authority.encode(), 0o644)
    write_atomic(path, after.encode())
    return True


def _with_value(toml: str, key: str, value: object) -> str:
    """The text of a fleet.toml with one key of [broker] set, and all else as it was."""
    line = f"{key} = {json.dumps(value)}"
    pattern = rf"""(?m)^[ \t]*{key}[ \t]*=[ \t]*("(\\.|[^"])*"|'.*?'|\d+)"""
    changed, found = re.subn(pattern, lambda _: line, toml)
    return changed if found else toml.replace("[broker]\n", f"[broker]\n{line}\n", 1)
