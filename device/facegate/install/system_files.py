"""The files that a release puts on the system, and how they are taken off again."""

from contextlib import suppress
from pathlib import Path
from string import Template

from facegate.daemon.config import DoorConfig, load_config
from facegate.files import write_atomic
from facegate.formats.toml_io import read_toml
from facegate.hardware.relay import led_name
from facegate.install.system import BOOT_CONFIG, CURRENT, HOME, SETTINGS, TargetSystem

SHIPPED = Path(__file__).with_name("shipped")  # In a checkout, it holds two links.

_UNITS = "/etc/systemd/system"
_BOOT_FRAGMENT = "/boot/firmware/facegate.txt"
_INCLUDE = b"\n[all]\ninclude facegate.txt\n"
_COMMAND = "/usr/local/bin/facegate"
_MANIFEST = f"{HOME}/files"

_COPIES = {
    "/etc/modules-load.d/facegate.conf": "firmware_config/modules.conf",
    "/etc/udev/rules.d/99-facegate.rules": "firmware_config/99-facegate.rules",
    "/etc/sysusers.d/facegate.conf": "systemd/sysusers.conf",
    "/etc/systemd/system.conf.d/facegate.conf": "systemd/watchdog.conf",
    "/etc/systemd/journald.conf.d/facegate.conf": "systemd/journal.conf",
    _BOOT_FRAGMENT: "firmware_config/config.txt",
}


def write(system: TargetSystem) -> None:
    """Bring the files up to date with this release and with door.toml, naming each change."""
    door = f"{SETTINGS}/door.toml"
    if not system.path(door).exists():
        _put(system, door, _shipped("firmware_config/door.toml").encode())
    files = _render(system.path(door))
    before = _manifest(system)
    # Listed before they are written, so that an interrupted install can still be undone.
    _put(system, _MANIFEST, "\n".join(sorted(before | files.keys())).encode())
    changed = [place for place, text in files.items() if _put(system, place, text.encode())]
    for place in before - files.keys():
        _delete(system, place)
    _put(system, _MANIFEST, "\n".join(sorted(files)).encode())

    boot = system.path(BOOT_CONFIG)
    config = boot.read_bytes() if boot.exists() else b""
    if not any(map(_is_include, config.splitlines())):
        _put(system, BOOT_CONFIG, config + _INCLUDE)
        changed.append(_BOOT_FRAGMENT)
    command = system.path(_COMMAND)
    if not command.is_symlink() and not command.exists():
        system.make_folder(command.parent)
        command.symlink_to(f"{CURRENT}/bin/facegate")
    if _BOOT_FRAGMENT in changed:
        print("The GPIO settings take effect at the next boot.")


def remove(system: TargetSystem) -> None:
    boot = system.path(BOOT_CONFIG)
    if boot.exists():
        # What follows our lines in the file may rely on their [all].
        lines = boot.read_bytes().removesuffix(_INCLUDE).splitlines(keepends=True)
        _put(system, BOOT_CONFIG, b"".join(line for line in lines if not _is_include(line)))
    for place in _manifest(system):
        _delete(system, place)
    command = system.path(_COMMAND)
    if command.is_symlink() and command.readlink().is_relative_to(CURRENT):
        _delete(system, _COMMAND)


def _render(door: Path) -> dict[str, str]:
    files = {place: _shipped(name) for place, name in _COPIES.items()}
    for unit in sorted(SHIPPED.glob("systemd/facegate*")):
        files[f"{_UNITS}/{unit.name}"] = unit.read_text()
    load_config(door)  # To refuse a mistake. It drops the relay in shadow mode, and we must not.
    config = read_toml(door, DoorConfig)
    if relay := config.relay:

        def filled(name: str) -> str:
            return Template(_shipped(name)).substitute(gpio=relay.gpio, led=led_name(relay))

        files[_BOOT_FRAGMENT] += filled("firmware_config/config-relay.txt")
        files[f"{_UNITS}/facegate.service.d/relay.conf"] = filled("systemd/relay.conf")
    if config.speaker:
        files[f"{_UNITS}/facegate.service.d/speaker.conf"] = _shipped("systemd/speaker.conf")
    return files


def _shipped(name: str) -> str:
    return (SHIPPED / name).read_text(encoding="utf-8")


def _manifest(system: TargetSystem) -> set[str]:
    file = system.path(_MANIFEST)
    return set(file.read_text().splitlines()) if file.exists() else set()


def _is_include(line: bytes) -> bool:
    return line.split() == [b"include", b"facegate.txt"]


def _put(system: TargetSystem, place: str, data: bytes) -> bool:
    path = system.path(place)
    if path.exists() and path.read_bytes() == data:
        return False
    system.make_folder(path.parent)
    write_atomic(path, data, 0o644)
    if place != _MANIFEST:
        print(f"Wrote {place}")
    return True


def _delete(system: TargetSystem, place: str) -> None:
    path = system.path(place)
    path.unlink(missing_ok=True)
    print(f"Removed {place}")
    if path.parent.name.startswith("facegate"):
        with suppress(OSError):  # It stays if it holds the administrator's own drop-ins.
            path.parent.rmdir()
