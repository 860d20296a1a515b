"""Bind the vault to the Pi's one-time-programmable key, so that a stolen SD card is unreadable.

facegate-key.service derives a secret from that key at each boot, for `vault.device_key`.
"""

import json
import re
from collections.abc import Callable

from facegate.install.system import (
    CURRENT,
    SERVICES,
    SETTINGS,
    STATE,
    InstallError,
    TargetSystem,
    say,
)

EXPLANATION = """\
This Pi can hold a key in its chip. With the vault bound to that key, a stolen SD card reads as
nothing. PROGRAMMING THE KEY IS PERMANENT: it can never be changed or erased, and nothing else can
put its own key there. The card then opens in this Pi only, so keep a backup (`facegate backup`)."""

_TOOL = "rpi-fw-crypto"
_KEY = ("--key-id", "1")
_USAGE_STATUS = 1  # The tool's exit status for a command that it lacks. A failure gives 255.
_CHIPS = (b"brcm,bcm2711", b"brcm,bcm2712")  # Those of the Pi 4 and the Pi 5.
_DECLINED = f"{SETTINGS}/no-program-key"
_SECRET = "/run/facegate-key/secret-2"
_SECRET_BYTES = 32
_FACEGATE = (f"{CURRENT}/bin/facegate", "--state", STATE)


def bind(system: TargetSystem, wanted: bool | None, confirm: Callable[[], bool] | None) -> None:
    """Program the key if it is blank, and bind any vault that exists.

    `wanted` is the choice on the command line, if any. Without one, `confirm` asks the
    administrator, or is None if there is no terminal. A refusal is remembered.
    """
    if wanted is False or (wanted is None and system.path(_DECLINED).exists()):
        _decline(system)
        return
    if not system.live:
        say("On the Pi itself, run `sudo facegate install` to bind the vault to its chip.")
        return
    if not _has_key(system):
        if not (wanted or _has_chip(system) or _has_slot(system)):
            say("This Pi cannot hold a key, so whoever takes its SD card can read the vault.")
            return
        if obstacle := _obstacle(system):
            if wanted:
                raise obstacle
            say(f"Binding is unavailable, so whoever takes the SD card can read it: {obstacle}")
            return
        if not (wanted or _consent(confirm)):
            _decline(system)
            return
        system.run(_TOOL, "genkey", *_KEY, "--alg", "ec")
    system.path(_DECLINED).unlink(missing_ok=True)
    _derive_secret(system)
    _bind_existing_vault(system)


def _decline(system: TargetSystem) -> None:
    system.make_folder(system.path(SETTINGS))
    system.path(_DECLINED).touch()
    say("No key is programmed, as you chose. `sudo facegate install --program-key` changes that.")


def _consent(confirm: Callable[[], bool] | None) -> bool:
    if confirm is None:
        raise InstallError(
            "this Pi can hold a key, programming it is permanent, and there is no terminal to ask "
            "at, so nothing was programmed",
            "run `sudo facegate install --program-key`, or pass --no-program-key to leave the "
            "vault's key on the SD card",
        )
    say(EXPLANATION)
    return confirm()


def _has_key(system: TargetSystem) -> bool:
    return system.attempt(_TOOL, "pubkey", *_KEY, "--out", "/dev/null").returncode == 0


def _has_chip(system: TargetSystem) -> bool:
    compatible = system.path("/sys/firmware/devicetree/base/compatible")
    return compatible.exists() and any(chip in compatible.read_bytes() for chip in _CHIPS)


def _has_slot(system: TargetSystem) -> bool:
    return system.attempt(_TOOL, "get-key-status", "1").returncode == 0


def _obstacle(system: TargetSystem) -> InstallError | None:
    """Why the tool and the firmware could not program the blank key, as far as that can be tried.

    `hmac` itself must wait for the key: without one it can hang firmware from before 2026.
    """
    usage = system.attempt(_TOOL).stderr.split()
    status = system.attempt(_TOOL, "get-key-status", "1")
    if (
        not {"genkey", "pubkey", "hmac"} <= set(usage)
        or status.returncode
        or system.attempt(_TOOL, "pubkey", *_KEY, "--out", "/dev/null").returncode == _USAGE_STATUS
    ):
        return InstallError(
            f"`{_TOOL}` is missing or too old, or the firmware is, so nothing was programmed",
            "run `sudo apt install rpifwcrypto`, `sudo apt full-upgrade` and "
            "`sudo rpi-eeprom-update -a`, reboot, and install again",
        )
    if re.search(r"\b(GEN_|HMAC_)?LOCKED\b", status.stdout):  # READ_LOCKED stops neither.
        return InstallError(
            "the Pi's key is locked, so nothing was programmed",
            "take any lock on it out of config.txt, reboot, and install again",
        )
    return None


def _derive_secret(system: TargetSystem) -> None:
    """Have the service derive the secret, and see that it can do so again."""
    file = system.path(_SECRET)
    if file.exists():
        return

    def derived() -> bytes:
        # A mere start would join one under way, which may have found the key still blank.
        system.attempt("systemctl", "restart", "facegate-key")
        return file.read_bytes() if file.exists() else b""

    if len(secret := derived()) != _SECRET_BYTES or derived() != secret:
        file.unlink(missing_ok=True)
        raise InstallError(
            "the Pi's key gives no steady secret, so no vault was bound to it",
            "see `journalctl -u facegate-key`, update the firmware, and install again",
        )


def _bind_existing_vault(system: TargetSystem) -> None:
    if not any(system.path(STATE).glob("*.db")):
        say("The vault will be bound to this Pi.")
        return
    if json.loads(system.run(*_FACEGATE, "key", "--json"))["hardware_bound"]:
        return
    # The door may still be starting, after the install.
    running = [
        service
        for service in SERVICES
        if system.attempt("systemctl", "is-active", service).stdout.startswith("activ")
    ]
    try:
        system.run("systemctl", "stop", *SERVICES)
        say(system.run(*_FACEGATE, "key", "rotate").strip())
    finally:
        if running:
            system.run("systemctl", "start", "--no-block", *running)
