"""The rest of a first install: make a bundle, and start the door and the console."""

import socket
from pathlib import Path

from facegate.files import write_atomic
from facegate.install import release
from facegate.install.system import (
    CURRENT,
    FACEGATE,
    HOME,
    SETTINGS,
    STATE,
    InstallError,
    TargetSystem,
    say,
)

_BUNDLE = f"{HOME}/first.fgm"
_CONSOLE_ENV = f"{SETTINGS}/console.env"
_ON_THE_NETWORK = 'CONSOLE_OPTIONS="--listen 0.0.0.0"\n'
# For a Zero: one thread's buffers, and every large array handed back as soon as it is freed.
_FRUGAL = ("OPENBLAS_NUM_THREADS=1", "MALLOC_MMAP_THRESHOLD_=262144")
_BUILD = "import sys; from facegate_trainer.cli.main import main; sys.exit(main())"


def is_due(system: TargetSystem) -> bool:
    return not any(system.path(STATE).glob("*.db"))


def run(system: TargetSystem, bundle: Path | None) -> None:
    """Set up a blank state folder, with the default bundle unless one is given.

    In an image, the bundle is left for `facegate install` on the Pi itself.
    """
    if bundle:
        write_atomic(system.path(_BUNDLE), bundle.read_bytes())
    elif not system.path(_BUNDLE).exists():
        try:
            _make_bundle(system)
        except InstallError as error:
            raise InstallError(
                f"facegate is installed, but has no bundle of face networks yet: {error.cause}",
                "check the connection and run `sudo facegate install`, or add --bundle FILE",
            ) from None
    if not system.live:
        return
    if not system.path(_CONSOLE_ENV).exists():
        system.path(_CONSOLE_ENV).write_text(_ON_THE_NETWORK)
    system.run("systemctl", "enable", "facegate-console")
    try:
        system.run(*FACEGATE, "init", _BUNDLE)
    finally:
        system.path(_BUNDLE).unlink()
    system.run("systemctl", "start", "--no-block", "facegate")
    system.run("systemctl", "restart", "facegate-console")
    addresses = [each for each in system.attempt("hostname", "-I").stdout.split() if "." in each]
    link = ["--link", addresses[0] if addresses else f"{socket.gethostname()}.local"]
    own_options = system.path(_CONSOLE_ENV).read_text() != _ON_THE_NETWORK
    done = system.attempt(*FACEGATE, "console", "code", *([] if own_options else link))
    say(done.stderr + done.stdout)


def _make_bundle(system: TargetSystem) -> None:
    """Build it with libraries in a folder of their own, which the door never sees."""
    say("Downloading the face networks and preparing them. This takes some minutes.")
    python = f"{CURRENT}/bin/python"
    wanted = "lib/*/site-packages/facegate/install/shipped/firmware_config/bundle-libraries.txt"
    [listed] = system.path(f"{HOME}/releases/{release.current(system)}").glob(wanted)
    with release.staging(system) as folder:
        system.run(
            *(f"TMPDIR={folder}", python, "-m", "pip", "install", "--quiet", "--no-cache-dir"),
            *("--only-binary=:all:", "--no-compile", f"--target={folder}/libraries"),
            f"--requirement=/{listed.relative_to(system.root)}",
        )
        system.run(
            *(f"TMPDIR={folder}", f"PYTHONPATH={folder}/libraries", *_FRUGAL),
            *(python, "-c", _BUILD, "build", "--out", _BUNDLE),
        )
