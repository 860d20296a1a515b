"""Installing the hub's bundle at a door. That loads the networks, so the service uses a child."""

import subprocess
import sys
from pathlib import Path

from facegate.errors import BundleError, FacegateError
from facegate.fleet.door.apply import HUB
from facegate.matching.bundle import Bundle
from facegate.records import Roster
from facegate.records.faces import bundle_change

_REFUSED = 2


def install(roster: Roster, data: bytes) -> None:
    """Install it, unless it has another signer or would cost local people their templates."""
    own = any(person.has_template and not person.owner for person in roster.all())
    bundle_change.install(roster, Bundle.parse(data), actor=HUB, re_enrol=not own)


def install_in_child(roster: Roster, data: bytes) -> None:
    command = [sys.executable, "-P", "-m", __name__, str(roster.vault.state)]
    child = subprocess.run(command, input=data, capture_output=True, check=False)
    if child.returncode == _REFUSED:
        raise BundleError(child.stdout.decode(errors="replace"))
    if child.returncode:
        raise BundleError(
            f"installing it failed with status {child.returncode}", "check the memory"
        )


if __name__ == "__main__":
    try:
        with Roster.open(Path(sys.argv[1])) as opened:
            install(opened, sys.stdin.buffer.read())
    except (FacegateError, OSError) as error:
        print(error, end="")
        sys.exit(_REFUSED)
