"""The packages that facegate needs from apt."""

import tomllib
from contextlib import suppress

from facegate.install.system import SETTINGS, InstallError, TargetSystem, say

_APT = ("DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-oDPkg::Lock::Timeout=300")
_FOR_SPEAKER = ("espeak-ng", "alsa-utils")


def add(system: TargetSystem, *, offline: bool) -> None:
    """Install whichever are missing. Only python3-venv is essential."""
    wanted = ["python3-venv", "python3-picamera2", "rpifwcrypto"]
    _install(system, wanted, offline=offline)
    if _lacks(system, "python3-venv"):
        raise InstallError("python3-venv is missing", "run `sudo apt install python3-venv`")
    if _lacks(system, "python3-picamera2"):
        say(
            "Only a USB camera will work until you run "
            "`sudo apt install --no-install-recommends python3-picamera2`."
        )


def add_for_speaker(system: TargetSystem, *, offline: bool) -> None:
    """Install the speaker's programs, if door.toml names one. `doctor` reports their absence."""
    with suppress(OSError, ValueError):  # The release itself explains a bad door.toml.
        text = system.path(f"{SETTINGS}/door.toml").read_text(encoding="utf-8-sig")
        if "speaker" in tomllib.loads(text):
            _install(system, list(_FOR_SPEAKER), offline=offline)


def _install(system: TargetSystem, packages: list[str], *, offline: bool) -> None:
    missing = [package for package in packages if _lacks(system, package)]
    if missing and not offline:
        say(f"Installing {', '.join(missing)} with apt")
        system.attempt(*_APT, "update")
        for package in missing:
            system.attempt(*_APT, "install", "--yes", "--no-install-recommends", package)


def _lacks(system: TargetSystem, package: str) -> bool:
    query = ("dpkg-query", "--show", "--showformat=${db:Status-Status}", package)
    return system.attempt(*query).stdout != "installed"
