"""`install.sh` against a Debian root, which then boots in a virtual machine under real systemd.

Should a test find a key missing, the guest stopped early: see build/system/qemu-system-x86_64.log.
"""

import lzma
import os
import platform
import shutil
import zipfile
from pathlib import Path

import cv2
import pytest

from tests.support.door import empty
from tests.support.emulation import CHECKOUT, boot, debian_root, initramfs, kernel, run, wheel
from tests.support.faces import write_frames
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
# A release that rewrites the state in a format of its own, and then cannot run.
RUINOUS = """
import sqlite3, sys
if "run" in sys.argv:
    sqlite3.connect("/var/lib/facegate/people.db").execute("PRAGMA user_version = 99")
    sys.exit(1)
"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    packages = ("systemd-sysv", "udev", "kmod", "dbus", "python3-venv", "ca-certificates")
    packages += ("espeak-ng", "alsa-utils")  # The machine has no network to fetch them with.
    root = tmp_path_factory.mktemp("vm") / "root"
    run("cp", "--archive", debian_root("trixie", "amd64", "apt", *packages), root)
    for shared in ("etc/resolv.conf", "etc/hosts", "etc/ssl/certs/ca-certificates.crt"):
        shutil.copy(f"/{shared}", root / shared)
    _put(root / "boot/firmware/config.txt", CONFIG_TXT)
    run(CHECKOUT / "install.sh", "--root", root, umask=0o077)
    yield root
    shutil.rmtree(root.parent)


@pytest.fixture(scope="module")
def seen(root, bundle_path, faces):
    apt("qemu-system-x86", "e2fsprogs", "kmod")
    linux, served = kernel("amd64"), root / "srv"
    run("cp", "--archive", linux / "usr/lib/modules", root / "usr/lib")
    (version,) = (folder.name for folder in (root / "usr/lib/modules").iterdir())
    run("chroot", root, "/usr/sbin/depmod", version)

    shutil.copy(Path(__file__).with_name("guests") / "systemd.py", served / "guest.py")
    _put(root / "etc/systemd/system/guest.service", GUEST_UNIT)
    _put(root / "usr/bin/rpi-fw-crypto", FIRMWARE).chmod(0o755)
    shutil.copy(bundle_path, served / "site.fgm")
    write_frames(served / "photos", faces[1][:3], 3)
    write_frames(served / "frames", faces[1][:3], 20)
    (served / "wall").mkdir()
    for number in range(20):
        cv2.imwrite(str(served / f"wall/{number}.bmp"), empty(number)[:120, :160])
    _variant(served / "good", "# Another release.\n")
    _variant(served / "bad", RUINOUS)
    run("chmod", "-R", "a+rX", served)

    disk = root.with_name("disk.img")
    run("mkfs.ext4", "-q", "-d", root, disk, "3G")
    return boot(
        *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-m", "1024"),
        *("-drive", f"file={disk},format=raw,if=virtio,cache=unsafe"),
        *("-kernel", linux / f"boot/vmlinuz-{version}"),
        *("-initrd", initramfs(_boot_modules(root, version), linux, INIT)),
        "-append",
        "console=ttyS0 quiet panic=-1 rw mitigations=off systemd.firstboot=off "
        "systemd.wants=guest.service systemd.mask=serial-getty@ttyS0.service",
        seconds=2400,
    )


def _put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def _variant(folder, addition):
    folder.mkdir()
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
