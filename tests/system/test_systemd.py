"""`install.sh` against a Debian root, which then boots in a virtual machine under real systemd.

One disk holds this checkout. It boots for the commands' story, for the guided set-up in a real
browser, and blank again for a restore. Another holds the last release, and is upgraded.
Should a test find a key missing, the guest stopped early: see its log in build/system.
"""

import lzma
import os
import platform
import re
import shutil
import socket
import sys
import urllib.request
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from facegate import __version__
from facegate.install.release import EXTRAS
from facegate.vault.migrations import latest_format
from facegate_trainer.networks.sources import default_network, needed
from tests.support.browser import PHONE, act, press, visit
from tests.support.door import empty
from tests.support.emulation import (
    CHECKOUT,
    boot,
    debian_root,
    initramfs,
    kernel,
    run,
    running,
    wheel,
)
from tests.support.faces import write_frames
from tests.support.releases import RELEASES
from tests.support.system import apt
from tests.support.web import PASSWORD

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or os.geteuid() != 0, reason="needs root on x86, for chroot"
)

SECONDS = 3000
MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)
"""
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
ExecStart=/usr/bin/python3 /srv/${GUEST}.py
ExecStopPost=/bin/echo GUEST ENDED
StandardInput=tty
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
# A release whose door takes over the relay, rewrites the state in a format of its own, and dies.
RUINOUS = """
import sqlite3, sys
if "run" in sys.argv and "--config" in sys.argv:
    from facegate.hardware.relay import RelaySettings, open_relay
    open_relay(RelaySettings())
    sqlite3.connect("/var/lib/facegate/people.db").execute("PRAGMA user_version = 99")
    sys.exit("Took the relay, and ruined the state")
"""
NETWORK = "[Match]\nType=ether\n[Network]\nAddress=10.0.2.15/24\n"
LAST_RELEASE = RELEASES[-1]
PASSPHRASE = "a long enough passphrase"


@pytest.fixture(scope="module")
def root(tmp_path_factory, models, bundle_path):
    """A first install, which makes the default bundle if all its networks are at hand."""
    root = _debian(tmp_path_factory.mktemp("vm"))
    shutil.copytree(models, root / "srv/models")
    whole = all((models / each.file).exists() for each in needed(default_network()))
    install = CHECKOUT / "install.sh", "--root", root, *([] if whole else ["--bundle", bundle_path])
    measured = "env", "FACEGATE_MODELS=/srv/models", sys.executable, "-c", MEASURED
    (root.parent / "said").write_text(run(*measured, *install, umask=0o077))
    shutil.rmtree(root / "srv/models")
    yield root
    shutil.rmtree(root.parent)


@pytest.fixture(scope="module")
def machine(root, bundle_path, faces):
    _variant(root / "srv/good", "# Another release.\n")
    _variant(root / "srv/bad", RUINOUS)
    return _machine(root, bundle_path, faces[1])


@pytest.fixture(scope="module")
def upgrade_machine(tmp_path_factory, faces):
    root = _debian(tmp_path_factory.mktemp("vm"))
    run(LAST_RELEASE.source / "install.sh", "--root", root, umask=0o077)
    _gather_wheels(root, "srv/good")
    shutil.copytree(root / "srv/good", root / "srv/bad")
    _variant(root / "srv/bad", RUINOUS)
    yield _machine(root, LAST_RELEASE.bundle(), faces[1])
    shutil.rmtree(root.parent)


@pytest.fixture(scope="module", autouse=True)
def stories(request):
    """Start each unattended guest that a test will ask for. Each takes minutes, and one core."""
    wanted = {name for test in request.session.items for name in test.fixturenames}
    guests = [("seen", "machine", "systemd"), ("upgraded", "upgrade_machine", "upgrade")]
    with ThreadPoolExecutor() as background:
        yield {
            fixture: background.submit(
                boot, *request.getfixturevalue(machine)(guest), seconds=SECONDS, name=guest
            )
            for fixture, machine, guest in guests
            if fixture in wanted
        }


@pytest.fixture(scope="module")
def seen(stories):
    return stories["seen"].result()


@pytest.fixture(scope="module")
def upgraded(stories):
    return stories["upgraded"].result()


def _debian(folder):
    packages = ("systemd-sysv", "udev", "kmod", "dbus", "python3-venv", "ca-certificates")
    packages += ("espeak-ng", "alsa-utils")  # The machine has no network to fetch them with.
    root = folder / "root"
    run("cp", "--archive", debian_root("trixie", "amd64", "apt", *packages), root)
    for shared in ("etc/resolv.conf", "etc/hosts", "etc/ssl/certs/ca-certificates.crt"):
        shutil.copy(f"/{shared}", root / shared)
    _put(root / "boot/firmware/config.txt", CONFIG_TXT)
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
    shutil.copy(wheel(), root / folder)  # Until a release, it has the last one's number.


def _machine(root, bundle, photos):
    """A function that gives the command to boot a new copy of the root into one of `guests/`."""
    apt("qemu-system-x86", "e2fsprogs", "kmod")
    linux, served = kernel("amd64"), root / "srv"
    run("cp", "--archive", linux / "usr/lib/modules", root / "usr/lib")
    (version,) = (folder.name for folder in (root / "usr/lib/modules").iterdir())
    run("chroot", root, "/usr/sbin/depmod", version)

    shutil.copytree(Path(__file__).with_name("guests"), served, dirs_exist_ok=True)
    _put(root / "usr/bin/rpi-fw-crypto", FIRMWARE).chmod(0o755)
    _put(root / "etc/systemd/network/guest.network", NETWORK)
    _put(root / "etc/systemd/system/guest.service", GUEST_UNIT)
    shutil.copy(bundle, served / "site.fgm")
    write_frames(served / "photos", photos[:3], 3)
    write_frames(served / "frames", photos[:3], 20)
    write_frames(served / "still", photos[:1], 20)
    (served / "wall").mkdir()
    for number, frame in enumerate((served / "frames").iterdir()):
        cv2.imwrite(str(served / "wall" / frame.name), empty(number)[:120, :160])
    run("chmod", "-R", "a+rX", served)

    disk = root.with_name("disk.img")
    run("mkfs.ext4", "-q", "-d", root, disk, "3G")
    start = initramfs(_boot_modules(root, version), linux, INIT)
    return lambda guest: (
        *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-m", "1024"),
        *("-drive", f"file={disk},format=raw,if=virtio,snapshot=on"),
        *("-kernel", linux / f"boot/vmlinuz-{version}", "-initrd", start),
        "-append",
        "console=ttyS0 quiet panic=-1 rw mitigations=off systemd.firstboot=off "
        f"systemd.setenv=GUEST={guest} systemd.wants=guest.service "
        "systemd.mask=serial-getty@ttyS0.service",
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


def test_a_first_install_fits_a_zero_and_leaves_no_training_library(root):
    *said, megabytes = (root.parent / "said").read_text().splitlines()
    print(f"The largest process took {megabytes} MB.")
    assert int(megabytes) < 360  # A Zero 2 W may leave Linux only 400 of its 512 MB.
    assert "sign" not in " ".join(said).lower()
    libraries = {each.name for each in root.glob("opt/facegate/**/*.dist-info")}
    assert any(name.startswith("numpy") for name in libraries)
    assert not [name for name in libraries if re.match("scipy|scikit|.*quantizer|pooch", name)]


@contextmanager
def _blank_pi(machine, name):
    """Finish the install on a blank Pi, scan its QR code with a phone, and choose a password.

    Gives the guest, the phone's page, and the address at which the guest serves /mnt.
    """
    apt("chromium")
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        console, files = one.getsockname()[1], two.getsockname()[1]
    ports = (console, 8443), (files, 8000)
    with (
        running(*machine("guided"), seconds=SECONDS, name=name, ports=ports) as pi,
        sync_playwright() as playwright,
    ):
        pi.result()
        link = _scan(pi.ask("install()"))
        assert link.startswith("https://10.0.2.15:8443/")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport=PHONE, ignore_https_errors=True)
        page.set_default_timeout(600_000)
        page.on("dialog", lambda dialog: dialog.accept())
        try:
            page.goto(link.replace("10.0.2.15:8443", f"127.0.0.1:{console}"))
            page.get_by_label("New password").fill(PASSWORD)
            page.get_by_label("The same again").fill(PASSWORD)
            act(page, "Set password")
            yield pi, page, f"http://127.0.0.1:{files}"
        except Exception:
            print(page.inner_text("body"), pi.ask("journal()"))
            raise


def _scan(terminal):
    """What the QR code says that is drawn in this text, in half blocks, light on dark."""
    rows = [line for line in terminal.splitlines() if "█" in line or "▀" in line]
    light = [[each in marks for each in row] for row in rows for marks in ("█▀", "█▄")]
    picture = np.pad(np.array(light[:-1], np.uint8) * 255, 4, constant_values=255)
    return cv2.QRCodeDetector().detectAndDecode(picture.repeat(8, 0).repeat(8, 1))[0]


def _wait_for(page, text):
    """Wait for some words, but no longer than until a form is refused."""
    wanted, refusal = page.get_by_text(text), page.locator("form .banner.bad")
    expect(wanted.or_(refusal).first).to_be_visible(timeout=600_000)
    assert wanted.count()


def _apply(page):
    act(page, "Show the wiring")
    page.get_by_label("Your password").fill(PASSWORD)
    press(page, "Apply")


def _sign_in(page):
    page.get_by_label("User name").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    _wait_for(page, "The door is running with the new settings")


@pytest.fixture(scope="module")
def guided(machine, tmp_path_factory):
    """Set up a door for face alone, and take away its first nightly backup."""
    with _blank_pi(machine, "guided") as (pi, page, files):
        page.get_by_label("Face alone").check()
        seen = {"offered": page.inner_text("form[method=get]"), "before": pi.ask("settings()")}
        _apply(page)
        pi.result(after_reboot=True)
        _sign_in(page)
        seen["settings"] = pi.ask("settings()")

        visit(page, "1. Parts")
        page.get_by_label("Wiegand").check()  # This machine has no GPIO to read it on.
        _apply(page)
        _wait_for(page, "The old settings are back")
        seen["after_failure"] = pi.ask("settings()")

        pi.ask("show('still')")
        visit(page, "2. Camera")
        _wait_for(page, "It is large and light enough")
        pi.ask("show('wall')")
        visit(page, "Next: test the parts")
        seen["locked_at_first"] = not pi.ask("unlocked()")
        press(page, "Click the relay")
        seen["clicked"] = pi.ask("opens_and_locks()")

        visit(page, "Next: enrol yourself")
        page.get_by_label("Your name").fill("Ada")
        page.get_by_label("I agree").check()
        act(page, "Go to the camera")
        pi.ask("show('still')")
        press(page, "Start")
        _wait_for(page, "Walk up to the door")
        seen["opened"] = pi.ask("walk_up()")
        _wait_for(page, "The door opened for you")
        page.goto("about:blank")

        seen["backup"] = tmp_path_factory.mktemp("stick") / "backup.fgb"
        made = pi.ask(f"back_up({PASSPHRASE!r})")
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        seen["backup"].write_bytes(direct.open(f"{files}/{made}").read())
    return seen


def test_a_phone_takes_a_door_from_the_qr_code_to_its_first_unlock(guided):
    assert (guided["locked_at_first"], guided["clicked"], guided["opened"]) == (True, True, True)
    comments = re.findall(r"#.*", guided["before"])
    assert [each for each in comments if each not in guided["settings"]] == []


def test_the_console_sees_readers_and_speakers_from_inside_its_sandbox(guided):
    assert "USB card reader Test_reader" in guided["offered"]
    assert "Dummy" in guided["offered"]


def test_settings_under_which_the_door_fails_are_put_back(guided):
    assert guided["after_failure"] == guided["settings"]


def test_a_blank_card_is_restored_from_the_browser(machine, guided):
    with _blank_pi(machine, "restored") as (pi, page, _):
        visit(page, "Restore a backup")
        page.locator("[type=file]").set_input_files(guided["backup"])
        page.locator("[name=passphrase]").fill(PASSPHRASE)
        page.get_by_label("Your password").fill(PASSWORD)
        act(page, "Restore")
        progress = page.url
        page.goto("about:blank")  # The console stops twice: for the restore, and for the relay.
        pi.result(after_reboot=True)
        pi.ask("sh('systemctl start facegate-console')")  # It returns once that has started.
        page.goto(progress)
        _sign_in(page)
        page.goto("about:blank")
        assert pi.ask("settings()") == guided["settings"]
        assert pi.ask("walk_up()") is True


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


def assert_door_works(story, version):
    assert story["version"] == f"facegate {version}"
    assert (story["releases"], story["services"]) == (1, ["active"] * 2)
    assert (story["fleet"], story["alerts"]) == ("active", "active")
    assert story["locked_at_first"]
    assert 2 < story["relocked_after"] < 10  # The unlock is for 6 s.
    assert story["signed_in"]
    levels = {check["name"]: check["level"] for check in story["doctor"]}
    assert "fault" not in levels.values()
    assert {levels[name] for name in ("key", "relay", "reader", "state")} == {"ok"}


def test_the_last_release_comes_back_working_from_a_ruinous_upgrade(upgraded):
    story = upgraded["bad"]
    assert "Took the relay, and ruined the state" in upgraded["journal"]
    assert "Restoring the state" in story["said"]
    assert_door_works(story, LAST_RELEASE.version)
    assert story["formats"] == [LAST_RELEASE.format] * 2


def test_a_door_on_the_last_release_upgrades_itself_with_no_reboot(upgraded):
    story = upgraded["good"]
    assert f"Upgraded from {LAST_RELEASE.version}-" in story["said"]
    assert_door_works(story, __version__)
    assert story["formats"] == [latest_format()] * 2
    assert story["log"].count("granted") == 2  # One under each release.
    assert upgraded["alerts_outlast_a_crash"]


def test_an_upgrade_adds_the_set_up_and_backups_and_opens_no_port(upgraded):
    assert "active" not in upgraded["bad"]["helpers"].split()
    assert upgraded["good"]["helpers"].split() == ["active"] * 2
    assert not upgraded["console_options"]


def test_an_upgraded_hub_still_reaches_its_door(upgraded):
    assert [name in upgraded["shed"] for name in ("Ada", "Bob", "Eve")] == [True, False, True]
