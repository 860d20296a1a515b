"""`install.sh` against a Debian root, which then boots in a virtual machine under real systemd.

One machine gets this checkout. Another gets release 0.1.0, and is upgraded to this checkout.
Should a test find a key missing, the guest stopped early: see its log in build/system.
"""

import lzma
import os
import platform
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import pytest

from facegate import __version__
from facegate.install.release import EXTRAS
from facegate.vault.migrations import latest_format
from tests.support.door import empty
from tests.support.emulation import CHECKOUT, boot, debian_root, initramfs, kernel, run, wheel
from tests.support.faces import write_frames
from tests.support.releases import RELEASES
from tests.support.system import apt

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or os.geteuid() != 0, reason="needs root on x86, for chroot"
)

CONFIG_TXT = "dtparam=audio=on\n[cm4]\notg_mode=1\n"
INIT = """#!/busybox sh
for module in /*.ko; do /busybox insmod $module; done
/busybox mkdir -p /dev /new
/busybox mount -t devtmpfs none /dev
/busybox mount -t ext4 /dev/vda /new
exec /busybox switch_root /new /sbin/init
"""
GUEST_UNIT = """[Unit]
After=facegate.service
[Service]
ExecStart=/usr/bin/python3 /srv/guest.py
ExecStopPost=/bin/echo GUEST ENDED
StandardOutput=tty
TTYPath=/dev/ttyS0
"""
# An older build of the firmware's tool, with its key in a file. It reads no pipe or short message.
FIRMWARE = """#!/bin/sh
case $1 in
genkey) head -c 32 /dev/urandom > /srv/otp ;;
pubkey) test -e /srv/otp || exit 255 ;;
hmac) test -f "$5" && test $(wc -c < "$5") -ge 32 || exit 255
  cat /srv/otp "$5" | openssl dgst -sha256 -binary > "$7" ;;
get-key-status) echo "Key 1 status: 0x00000001 (DEVICE)" ;;
*) echo Commands: get-key-status hmac pubkey genkey >&2; exit 1 ;;
esac
"""
# A later build, which 0.1.0 needs in order to bind a vault.
LATER_FIRMWARE = """#!/bin/sh
case $1 in
genkey) head -c 32 /dev/urandom > /srv/otp ;;
pubkey) test -e /srv/otp || exit 255 ;;
hmac) cat /srv/otp "$5" | openssl dgst -sha256 -binary > "$7" ;;
esac
"""
# A release whose door takes over the relay, rewrites the state in a format of its own, and dies.
RUINOUS = """
import sqlite3, sys
if "run" in sys.argv and "--config" in sys.argv:
    from facegate.hardware.relay import RelaySettings, open_relay
    open_relay(RelaySettings())
    sqlite3.connect("/var/lib/facegate/people.db").execute("PRAGMA user_version = 99")
    sys.exit("Took the relay, and ruined the state")
"""
FIRST_RELEASE = RELEASES[0]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = _installed(CHECKOUT, tmp_path_factory.mktemp("vm"))
    yield root
    shutil.rmtree(root.parent)


@pytest.fixture(scope="module")
def seen(root, bundle_path, faces, request):
    if any("upgraded" in test.fixturenames for test in request.session.items):
        request.getfixturevalue("upgrading")  # Each machine takes minutes, and one core.
    _put(root / "usr/bin/rpi-fw-crypto", FIRMWARE).chmod(0o755)
    _variant(root / "srv/good", "# Another release.\n")
    _variant(root / "srv/bad", RUINOUS)
    return _machine(root, "systemd", bundle_path, faces[1])()


@pytest.fixture(scope="module")
def upgrading(tmp_path_factory, models, faces):
    root = _installed(FIRST_RELEASE.source, tmp_path_factory.mktemp("vm"))
    _put(root / "usr/bin/rpi-fw-crypto", LATER_FIRMWARE).chmod(0o755)
    _gather_wheels(root, "srv/good")
    shutil.copytree(root / "srv/good", root / "srv/bad")
    _variant(root / "srv/bad", RUINOUS)
    with ThreadPoolExecutor() as background:
        yield background.submit(_machine(root, "upgrade", FIRST_RELEASE.bundle(), faces[1]))
    shutil.rmtree(root.parent)


@pytest.fixture(scope="module")
def upgraded(upgrading):
    return upgrading.result()


def _installed(checkout, folder):
    """A Debian root on which that checkout's install.sh has run."""
    packages = ("systemd-sysv", "udev", "kmod", "dbus", "python3-venv", "ca-certificates")
    packages += ("espeak-ng", "alsa-utils")  # The machine has no network to fetch them with.
    root = folder / "root"
    run("cp", "--archive", debian_root("trixie", "amd64", "apt", *packages), root)
    for shared in ("etc/resolv.conf", "etc/hosts", "etc/ssl/certs/ca-certificates.crt"):
        shutil.copy(f"/{shared}", root / shared)
    _put(root / "boot/firmware/config.txt", CONFIG_TXT)
    run(checkout / "install.sh", "--root", root, umask=0o077)
    return root


def _gather_wheels(root, folder):
    """This checkout's wheel, and those of its libraries that the root does not have yet."""
    shutil.copy(wheel(), root / "srv")
    shutil.copy(CHECKOUT / "firmware_config/pins-trixie.txt", root / "srv/pins.txt")
    run(
        *("chroot", root, "/opt/facegate/current/bin/python", "-m", "pip", "download"),
        *("--no-cache-dir", "--only-binary=:all:", "--constraint=/srv/pins.txt"),
        *(f"--dest=/{folder}", f"/srv/{wheel().name}[{EXTRAS}]"),
    )
    for found in root.glob("opt/facegate/current/lib/*/site-packages/*.dist-info"):
        for same in (root / folder).glob(f"{found.stem}-*.whl"):
            same.unlink()


def _machine(root, guest, bundle, photos):
    """A function that boots the root, and returns what one of `guests/` saw there."""
    apt("qemu-system-x86", "e2fsprogs", "kmod")
    linux, served = kernel("amd64"), root / "srv"
    run("cp", "--archive", linux / "usr/lib/modules", root / "usr/lib")
    (version,) = (folder.name for folder in (root / "usr/lib/modules").iterdir())
    run("chroot", root, "/usr/sbin/depmod", version)

    guests = Path(__file__).with_name("guests")
    shutil.copy(guests / f"{guest}.py", served / "guest.py")
    shutil.copy(guests / "machine.py", served)
    _put(root / "etc/systemd/system/guest.service", GUEST_UNIT)
    shutil.copy(bundle, served / "site.fgm")
    write_frames(served / "photos", photos[:3], 3)
    write_frames(served / "frames", photos[:3], 20)
    (served / "wall").mkdir()
    for number, frame in enumerate((served / "frames").iterdir()):
        cv2.imwrite(str(served / "wall" / frame.name), empty(number)[:120, :160])
    run("chmod", "-R", "a+rX", served)

    disk = root.with_name("disk.img")
    run("mkfs.ext4", "-q", "-d", root, disk, "3G")
    return partial(
        boot,
        *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-m", "1024"),
        *("-drive", f"file={disk},format=raw,if=virtio,cache=unsafe"),
        *("-kernel", linux / f"boot/vmlinuz-{version}"),
        *("-initrd", initramfs(_boot_modules(root, version), linux, INIT)),
        "-append",
        "console=ttyS0 quiet panic=-1 rw mitigations=off systemd.firstboot=off "
        "systemd.wants=guest.service systemd.mask=serial-getty@ttyS0.service",
        seconds=2400,
        name=guest,
    )


def _put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def _variant(folder, addition):
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(wheel()) as old, zipfile.ZipFile(folder / wheel().name, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name) + addition.encode() * (name == "facegate/errors.py"))


def _boot_modules(root, version):
    """What the kernel needs in order to mount its disk, in the order to load it."""
    folder = root.with_name("initramfs")
    folder.mkdir()
    plan = run("modprobe", "-d", root, "-S", version, "-aD", "virtio_blk", "crc32c_generic", "ext4")
    paths = dict.fromkeys(
        line.split()[1] for line in plan.splitlines() if line.startswith("insmod")
    )
    for number, path in enumerate(paths):
        (folder / f"{number:02}.ko").write_bytes(lzma.decompress(Path(path).read_bytes()))
    return folder


def test_installing_again_changes_nothing(root):
    def listing():
        return run("find", "etc", "opt", "boot", "-type", "f", "-printf", "%p %T@\n", cwd=root)

    before = listing()
    run(CHECKOUT / "install.sh", "--root", root)
    assert set(listing().splitlines()) == set(before.splitlines())


def test_the_door_waits_for_init_and_then_starts(seen):
    assert (seen["before_init"], seen["started"]) == ("no", "active")


def test_the_key_is_programmed_only_with_consent(seen):
    assert "nothing was programmed" in seen["no_consent"]
    assert not seen["burnt_without_consent"]
    assert "bound to this Pi" in seen["consent"]


def test_a_v4l2_webcam_gives_blue_green_red(seen):
    blue, green, red = seen["red_bar"]
    assert max(blue, green) < 40 < 150 < red


def test_doctor_finds_a_working_door_with_a_bound_key(seen):
    levels = {check["name"]: check["level"] for check in seen["doctor"]}
    assert "fault" not in levels.values()
    assert {levels[name] for name in ("key", "relay", "reader", "clock", "state")} == {"ok"}


def test_the_door_speaks_from_inside_its_sandbox(seen):
    assert {check["name"]: check["level"] for check in seen["doctor"]}["speaker"] == "ok"
    assert seen["spoke"]


def test_the_watchdog_relocks_and_restarts_a_door_frozen_in_mid_unlock(seen):
    assert seen["locked_at_first"]
    assert "Watchdog timeout" in seen["journal"]
    assert seen["relocked_after"] < 25  # The unlock was for 30 s, so the unit ended it.
    assert seen["locked_after_restart"]


def test_the_units_are_valid_and_hardened(seen):
    assert max(seen["exposure"].values()) <= 2.5
    assert [line for line in seen["verify"].splitlines() if "/usr/bin/cage" not in line] == []


def test_the_other_services_run_in_their_sandboxes(seen):
    assert (seen["console"], seen["fleet"]) == (200, "active")
    assert seen["alerts_with_no_door"] == "active"  # So that it can report a door left stopped.


def test_bench_weighs_the_running_door(seen):
    assert seen["bench"]["door_memory_mb"] > 0


@pytest.mark.parametrize(
    ("release", "moved", "words"),
    [("bad", False, "Restoring the state"), ("good", True, "Upgraded")],
)
def test_an_offline_upgrade_is_kept_only_if_healthy(seen, release, moved, words):
    story = seen[release]
    assert words in story["said"]
    assert (story["moved"], story["releases"], story["services"]) == (moved, 1, ["active"] * 2)
    assert "Ada" in story["people"]


def test_uninstalling_leaves_only_people_and_settings(seen):
    assert sorted(seen["left"]) == ["/etc/facegate", "/var/lib/facegate"]
    assert (seen["config.txt"], seen["running"]) == (CONFIG_TXT, "")


def assert_door_works(story, version, trigger):
    assert (story["version"], story["trigger"]) == (f"facegate {version}", trigger)
    assert (story["releases"], story["services"]) == (1, ["active"] * 2)
    assert story["locked_at_first"]
    assert 2 < story["relocked_after"] < 10  # The unlock is for 6 s.
    assert story["signed_in"]
    levels = {check["name"]: check["level"] for check in story["doctor"]}
    assert "fault" not in levels.values()
    assert {levels[name] for name in ("key", "relay", "reader", "state")} == {"ok"}


def test_the_first_release_comes_back_working_from_a_ruinous_upgrade(upgraded):
    story = upgraded["bad"]
    assert "Took the relay, and ruined the state" in upgraded["journal"]
    assert "Restoring the state" in story["said"]
    assert_door_works(story, FIRST_RELEASE.version, "transient")
    assert story["formats"] == [1, 1]


def test_going_back_leaves_no_service_of_the_newer_release_running(upgraded):
    assert "Started facegate-alerts" in upgraded["journal"]
    assert upgraded["bad"]["alerts"] == "inactive"


def test_a_door_on_the_first_release_upgrades_itself_with_no_reboot(upgraded):
    story = upgraded["good"]
    assert f"Upgraded from {FIRST_RELEASE.version}-" in story["said"]
    assert_door_works(story, __version__, "pattern")
    assert story["formats"] == [latest_format()] * 2
    assert story["log"].count("granted") == 2  # One under each release.


def test_a_vault_that_the_first_release_bound_opens_with_the_newer_key_unit(upgraded):
    assert {"secret-2", "Ada"} <= set(upgraded["rederived"])


def test_an_upgraded_door_has_what_alerts_need(upgraded):
    assert upgraded["good"]["alerts"] == "active"
    assert upgraded["alerts_outlast_a_crash"]
    assert "Apprise" in upgraded["apprise"]
