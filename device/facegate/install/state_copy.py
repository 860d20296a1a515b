"""The copy of the state folder that is taken before an upgrade, and going back to it.

It is needed only if a faulty release leaves the folder unreadable, since no migration runs until
the upgrade is kept.
"""

import shutil
from pathlib import Path

from facegate.install.system import HOME, STATE, TargetSystem, say


def take(system: TargetSystem, copy: Path) -> None:
    """Copy the state folder, with the services stopped. The copy appears only once it is whole."""
    system.run("cp", "--archive", STATE, f"{copy}.draft")
    Path(f"{copy}.draft").rename(copy)


def restore(system: TargetSystem, copy: Path, releases: tuple[str, ...]) -> None:
    """Put a copy back, and have the first of these releases that can `salvage` the rest.

    The installer itself may be running with no libraries.
    """
    say("Restoring the state as it was before the upgrade")
    system.run("cp", "--archive", "--no-target-directory", str(copy), f"{STATE}.restored")
    system.run("sync", "--file-system", f"{STATE}.restored")
    spoilt = system.path(STATE).rename(system.path(f"{STATE}.spoilt"))
    system.path(f"{STATE}.restored").rename(system.path(STATE))
    salvage = (
        "-m",
        "facegate.operations.recovery.salvage",
        STATE,
        f"{STATE}.spoilt",
        str(copy.stat().st_ctime),
    )
    for name in releases:
        done = system.attempt(f"{HOME}/releases/{name}/bin/python", *salvage)
        if not done.returncode:
            say(done.stdout.strip())
            break
    else:
        say("The spoilt folder cannot be read. Repeat any change made during the upgrade.")
    shutil.rmtree(spoilt)
