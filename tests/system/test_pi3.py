"""Our GPIO code on an emulated Pi 3, with the kernel's real driver and timer."""

import lzma
import shutil
import sys
from pathlib import Path

import pytest

from facegate.access.door_monitor import HOLD_PULSE
from scripts.wheels import pi_options
from tests.support.emulation import CHECKOUT, boot, cached, initramfs, kernel, python_root, run
from tests.support.system import apt

INIT = """#!/busybox sh
/busybox mkdir -p /proc /sys /dev
/busybox mount -t proc none /proc
/busybox mount -t sysfs none /sys
/busybox mount -t devtmpfs none /dev
/busybox mount -t debugfs none /sys/kernel/debug
/busybox mount -t tracefs none /sys/kernel/tracing
echo 1 > /sys/kernel/tracing/events/gpio/gpio_value/enable
/busybox insmod /leds-gpio.ko
/busybox insmod /ledtrig-transient.ko
/busybox insmod /ledtrig-pattern.ko
PYTHONPATH=/site /usr/bin/python3.11 /guest.py
echo GUEST ENDED
/busybox sleep 9
"""


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    apt("qemu-system-arm", "device-tree-compiler")
    work, linux = tmp_path_factory.mktemp("pi3"), kernel("arm64")
    root = work / "root"
    python = python_root("bookworm", "arm64")
    shutil.copytree(
        python, root, symlinks=True, ignore=shutil.ignore_patterns("dev", "var", "share")
    )
    shutil.copytree(cached("pi3-site", pi_options("bookworm"), _libraries), root / "site")
    shutil.copytree(CHECKOUT / "device/facegate", root / "site/facegate")
    shutil.copy(Path(__file__).with_name("guests") / "pi3.py", root / "guest.py")
    for module in ("leds-gpio", "ledtrig-transient", "ledtrig-pattern"):
        packed = next(linux.glob(f"usr/lib/modules/*/kernel/drivers/leds/**/{module}.ko.xz"))
        (root / f"{module}.ko").write_bytes(lzma.decompress(packed.read_bytes()))

    return boot(
        *("qemu-system-aarch64", "-M", "raspi3b"),
        *("-kernel", next(linux.glob("boot/vmlinuz-*")), "-dtb", _device_tree(linux, work)),
        *("-initrd", initramfs(root, linux, INIT)),
        # Like Raspberry Pi OS's own kernel, keep a pin driven after its process has died.
        "-append",
        "console=ttyAMA0 quiet panic=-1 pinctrl_bcm2835.persist_gpio_outputs=y",
        seconds=600,
    )


def _libraries(site):
    options = [option.replace("--requirement", "--constraint") for option in pi_options("bookworm")]
    run(sys.executable, "-m", "pip", "install", "--target", site, *options, "gpiod", "msgspec")


def _device_tree(linux, work):
    """The board's tree, with the node that the `gpio-led` line of our config.txt would add."""
    tree = shutil.copy(next(linux.glob("usr/lib/**/bcm2837-rpi-3-b.dtb")), work)
    chip = run("fdtget", tree, "/soc/gpio@7e200000", "phandle").strip()
    run("fdtput", "-p", "-ts", tree, "/door", "compatible", "gpio-leds")
    run("fdtput", "-p", "-ts", tree, "/door/led", "label", "facegate-relay-27")
    run("fdtput", "-ts", tree, "/door/led", "linux,default-trigger", "transient")
    run("fdtput", "-tu", tree, "/door/led", "gpios", chip, 27, 0)
    return tree


def edges(writes):
    """The writes that changed the pin, which starts low."""
    before = [0, *(level for _, level in writes)]
    return [write for write, last in zip(writes, before, strict=False) if write[1] != last]


def test_starting_never_pulses_the_pin(seen):
    assert [level for _, level in seen["starts"]["writes"] if level] == []
    assert not seen["starts"]["in_the_end"]


@pytest.mark.parametrize("blow", ["SIGKILL", "SIGSTOP"])
def test_the_pin_drops_on_time_without_its_process(seen, blow):
    story = seen[blow]
    (rose, first), (fell, second) = edges(story["writes"])
    assert (first, second) == (1, 0)
    assert 2.99 <= fell - rose < 3.5  # The kernel's timer wheel rounds up by as much as an eighth.
    assert story["after_blow"]
    assert not story["in_the_end"]


def test_a_pin_driven_by_hand_would_stay_high(seen):
    assert seen["by_hand"]["in_the_end"]


def test_starting_in_mid_unlock_locks(seen):
    assert seen["restart"] == {"before": True, "after": False}


def test_a_pulse_replaces_the_last_and_never_latches(seen):
    assert [level for _, level in edges(seen["replaced"]["writes"])] == [1, 0]
    assert not seen["replaced"]["in_the_end"]


@pytest.mark.parametrize("blow", ["SIGKILL", "SIGSTOP"])
def test_opening_hours_keep_the_pin_up_until_the_door_dies(seen, blow):
    story = seen[f"open_hours_{blow}"]
    (rose, first), (fell, second) = edges(story["writes"])
    renewals = [at for at, level in story["writes"] if level]
    assert (first, second) == (1, 0)
    assert renewals[-1] - rose > 2 * HOLD_PULSE
    assert fell - renewals[-1] < HOLD_PULSE * 1.15
    assert story["after_blow"]
    assert not story["in_the_end"]


def test_the_units_stop_command_locks_at_once(seen):
    assert seen["stopped"] == {"before": True, "after": False}


def test_the_light_is_driven_and_left_off(seen):
    assert seen["light"] == {"green": True, "after": False}


def test_inputs_are_claimed_and_the_relays_pin_cannot_be(seen):
    assert seen["claims"]["lines"] == [17, 22, 23, 24]
    door, clash = seen["claims"]["events"]  # The emulator's inputs read low: exit is stuck down.
    assert "DOOR" in door
    assert "GPIO 27 or 12 is in use" in clash
