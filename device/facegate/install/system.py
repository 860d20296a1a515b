"""The system being installed: this one, or another mounted under some root."""

import os
import re
import subprocess
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from facegate.errors import FacegateError
from facegate.files import locked

HOME = "/opt/facegate"
CURRENT = f"{HOME}/current"
STATE = "/var/lib/facegate"
SETTINGS = "/etc/facegate"
FACEGATE = (f"{CURRENT}/bin/facegate", "--state", STATE)
BOOT_CONFIG = "/boot/firmware/config.txt"

OS_RELEASES = ("bookworm", "trixie")
# The door's unit and the fleet's start this one. It is apart since 0.1.0 has no such unit.
ALERTS = "facegate-alerts"
SERVICES = ("facegate", "facegate-console", "facegate-fleet", "facegate-kiosk")
# The services start these, so an upgrade needs to enable none, and going back leaves none enabled.
HELPERS = ("facegate-setup.*", "facegate-backup.*")

_SEARCH_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


class InstallError(FacegateError):
    """The system cannot be installed, upgraded or uninstalled as asked."""


class TargetSystem:
    """A root to install into. It is `live` if it is the system that is running."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.live = self.root == Path("/")

    @property
    def has_os(self) -> bool:
        return self.live or self.path("/etc/os-release").exists()

    @property
    def os_release(self) -> str:
        """The code name, such as "trixie"."""
        file = self.path("/etc/os-release")
        text = file.read_text() if file.exists() else ""
        found = re.search(r"^VERSION_CODENAME=\W?(\w+)", text, re.MULTILINE)
        return found[1] if found else "unknown"

    def path(self, inside: str) -> Path:
        """Where a path of that system is on this one."""
        path = self.root / inside.lstrip("/")
        if not path.parent.resolve().is_relative_to(self.root):
            raise InstallError(
                f"a link takes {path} outside {self.root}", "make that link relative"
            )
        return path

    def check(self) -> None:
        """Refuse, before changing anything, a system that is not a supported Pi."""
        if not self.path(BOOT_CONFIG).exists():
            raise InstallError(
                f"{self.path(BOOT_CONFIG)} is missing, so this is not Raspberry Pi OS with its "
                "boot partition mounted",
                "to see what would be written, use --root with a new folder",
            )
        if self.os_release not in OS_RELEASES:
            raise InstallError(
                f"the system's release is {self.os_release}",
                "use Raspberry Pi OS Bookworm or Trixie",
            )
        if os.geteuid() != 0:
            raise InstallError("only root can change the system", "run this again with sudo")
        if self.run("getconf", "LONG_BIT").strip() != "64":
            raise InstallError(
                "the system is 32-bit, and LiteRT is not built for that",
                "use 64-bit Raspberry Pi OS",
            )

    def run(self, *command: str) -> str:
        """The output of a command of that system, which must succeed."""
        done = self.attempt(*command)
        if done.returncode:
            last_lines = "\n  ".join((done.stderr.strip() or done.stdout).splitlines()[-8:])
            raise InstallError(f"`{' '.join(command)}` failed:\n  {last_lines}")
        return done.stdout

    def attempt(self, *command: str) -> subprocess.CompletedProcess[str]:
        """Run a command of that system, which may fail."""
        # Our own PYTHONPATH must not stand in for the release under test.
        environment = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "TMP"))}
        environment |= {"PATH": _SEARCH_PATH, "LC_ALL": "C.UTF-8"}
        return subprocess.run(
            ["env", *command] if self.live else ["chroot", self.root, "env", *command],
            cwd="/",
            env=environment,
            umask=0o022,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )

    def running(self) -> list[str]:
        """Those of `SERVICES` that are running or starting."""
        states = {name: self.attempt("systemctl", "is-active", name).stdout for name in SERVICES}
        return [name for name, state in states.items() if state.startswith("activ")]

    def make_folder(self, folder: Path) -> None:
        """Make a folder that the door's user can read, whatever the administrator's umask."""
        if not folder.is_dir():
            self.make_folder(folder.parent)
            folder.mkdir()
            folder.chmod(0o755)

    def exclusive(self) -> AbstractContextManager[None]:
        """Keep other installs and upgrades out."""
        self.make_folder(self.path(HOME))
        busy = InstallError("another install or upgrade is under way", "wait for it")
        return locked(self.path(HOME), busy)


def say(text: str) -> None:
    with suppress(OSError):  # The terminal may have gone.
        print(text, flush=True)
