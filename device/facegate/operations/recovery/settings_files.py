"""The files of a machine that its backups hold: settings, readers' keys and the broker's files."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from facegate.errors import FacegateError
from facegate.files import read_limited, write_atomic
from facegate.state_folder import INSTALLED_STATE

_FOLDERS = ("etc/facegate", "etc/mosquitto/facegate")
_DOOR = "etc/facegate/door.toml"
_MAX_BYTES = 2**20


class SettingsFile(NamedTuple):
    """One file. `place` is its path from the machine's root."""

    place: str
    data: bytes
    mode: int
    user: str
    group: str


def collect(state: Path) -> tuple[list[SettingsFile], list[str]]:
    """The files of the machine on which `state` is installed, and those that cannot be read."""
    files, left_out = [], []
    if root := _root(state):
        for path in sorted(path for folder in _FOLDERS for path in (root / folder).rglob("*")):
            place = str(path.relative_to(root))
            try:
                if path.is_file():
                    data, mode = read_limited(path, _MAX_BYTES, "settings"), path.stat().st_mode
                    files.append(SettingsFile(place, data, mode, path.owner(), path.group()))
            except (OSError, FacegateError, KeyError):  # The last: its owner has no name.
                left_out.append(f"/{place}")
    return files, left_out


def put_back(state: Path, files: Iterable[SettingsFile]) -> list[str]:
    """Write door.toml and each file that the machine lacks, and return their paths.

    Root does this with a backup that anyone may have made, so no other file is ever replaced.
    Any other user writes nothing.
    """
    if not (root := _root(state)) or not os.access(root, os.W_OK):
        return []
    written = []
    for file in files:
        place, path = Path(file.place), root / file.place
        if ".." in place.parts or not any(Path(each) in place.parents for each in _FOLDERS):
            raise FacegateError(f"the backup holds a strange file, {file.place!r}", "use another")
        if file.place == _DOOR or not path.exists():
            for folder in reversed([each for each in path.parents if not each.exists()]):
                folder.mkdir()
                folder.chmod(0o755)
            write_atomic(path, file.data, file.mode & 0o644)
            with suppress(LookupError):  # Mosquitto may not be installed yet.
                shutil.chown(path, file.user, file.group)
            written.append(f"/{place}")
    return written


def _root(state: Path) -> Path | None:
    """The root of the system whose installed state folder this is. Any other has no settings."""
    state, inside = state.absolute(), INSTALLED_STATE.parts[1:]
    return state.parents[len(inside) - 1] if state.parts[-len(inside) :] == inside else None
