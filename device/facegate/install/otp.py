"""The Pi's one-time-programmable key, from which facegate-key.service derives a secret."""

from collections.abc import Callable

from facegate.install.system import InstallError, System

CONSENT = "program the key"

_TOOL = "rpi-fw-crypto"
_KEY = ("--key-id", "1")
_WARNING = f"""\
This writes a new key into this Pi's one-time-programmable memory. IT CANNOT BE UNDONE: the key can
never be changed or erased, and nothing else can put its own key there. A vault that is bound to it
opens on this Pi only, so keep a backup (`facegate backup`).
Type "{CONSENT}" to go on: """


def program(system: System, ask: Callable[[str], str]) -> None:
    """Make the key, if there is none and the person types their consent."""
    if not system.live:
        raise InstallError("the key is in the Pi's chip", "run --program-key there, without --root")
    system.check()
    if system.attempt(_TOOL, "get-num-otp-keys").returncode:
        raise InstallError(
            f"`{_TOOL}` is missing or the firmware lacks its service",
            "run `sudo apt full-upgrade` and `sudo rpi-eeprom-update -a`, reboot, and try again",
        )
    if system.attempt(_TOOL, "pubkey", *_KEY, "--out", "/dev/null").returncode == 0:
        print("This Pi already has a key, and it is unchanged.")
    elif ask(_WARNING).strip() == CONSENT:
        system.run(_TOOL, "genkey", *_KEY, "--alg", "ec")
    else:
        raise InstallError("consent was not given, so nothing was programmed")
    # A mere start would join one under way, which may have found the key still blank.
    system.run("systemctl", "restart", "facegate-key")
    if system.attempt("systemctl", "is-active", "facegate-key").returncode:
        raise InstallError("the key gives no secret", "see `journalctl -u facegate-key`")
    print("A new vault will be bound to it. To bind one that exists, run `facegate key rotate`.")
