"""The packages that facegate needs from apt."""

from facegate.install.system import InstallError, TargetSystem, say

_APT = ("DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-oDPkg::Lock::Timeout=300")
_WANTED = ("python3-venv", "python3-picamera2", "rpifwcrypto", "espeak-ng", "alsa-utils")


def add(system: TargetSystem, *, offline: bool) -> None:
    """Install whichever are missing. Only python3-venv is essential."""
    missing = [package for package in _WANTED if _lacks(system, package)]
    if missing and not offline:
        say(f"Installing {', '.join(missing)} with apt")
        system.attempt(*_APT, "update")
        for package in missing:
            system.attempt(*_APT, "install", "--yes", "--no-install-recommends", package)
    if _lacks(system, "python3-venv"):
        raise InstallError("python3-venv is missing", "run `sudo apt install python3-venv`")
    if _lacks(system, "python3-picamera2"):
        say(
            "Only a USB camera will work until you run "
            "`sudo apt install --no-install-recommends python3-picamera2`."
        )


def _lacks(system: TargetSystem, package: str) -> bool:
    query = ("dpkg-query", "--show", "--showformat=${db:Status-Status}", package)
    return system.attempt(*query).stdout != "installed"
