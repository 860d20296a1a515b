import socket
import sys
import tempfile
import time
from pathlib import Path

import pytest

from facegate import site_time
from facegate.hardware import clock
from facegate.hardware.clock import SystemClock
from facegate.hardware.errors import HardwareError
from facegate.hardware.sd_notify import Notifier
from facegate.site_time import TimeSource

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems trust their clock")

NOW = 1_800_000_000.0


class Machine:
    def __init__(self, root):
        self.root, self.time, self.synchronised = root, NOW, False
        self.put("proc/sys/kernel/random/boot_id", "first")

    def put(self, name, text=""):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def clock(self):
        return SystemClock(self.root, self.root)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = Machine(tmp_path)
    monkeypatch.setattr(time, "time", lambda: machine.time)
    monkeypatch.setattr(site_time, "kernel_synchronised", lambda: machine.synchronised)
    monkeypatch.setattr(clock, "_CHECK_EVERY", 0)
    return machine


def near(seconds):
    return pytest.approx(seconds, abs=50)


def test_a_plausible_time_is_not_believed(machine):
    assert machine.clock().source is None


def test_trust_outlasts_the_network_and_a_restart_but_not_a_boot(machine):
    running = machine.clock()
    machine.synchronised = True
    assert running.source is TimeSource.NTP
    machine.synchronised = False
    assert running.source is machine.clock().source is TimeSource.NTP
    machine.put("proc/sys/kernel/random/boot_id", "second")
    assert machine.clock().source is None


@pytest.mark.parametrize("jumped_to", [0, NOW - 86400 * 30, NOW + 86400 * 3650])
def test_a_trusted_clock_ignores_jumps_that_nobody_vouches_for(machine, jumped_to):
    machine.put("run/systemd/timesync/synchronized")
    running = machine.clock()
    assert running.source is TimeSource.NTP
    machine.time = jumped_to
    assert running.now() == near(NOW)
    assert machine.clock().now() == near(NOW)


def test_nobody_can_vouch_for_1970(machine):
    machine.time, machine.synchronised = 5, True
    assert machine.clock().source is None
    with pytest.raises(HardwareError, match="cannot be right"):
        machine.clock().set(5)


def test_a_battery_clock_counts_only_if_it_kept_the_time(machine):
    machine.put("sys/class/rtc/rtc0/since_epoch", "31\n")
    assert machine.clock().source is None
    machine.put("sys/class/rtc/rtc0/since_epoch", f"{NOW:.0f}\n")
    assert machine.clock().source is TimeSource.BATTERY


def test_an_administrator_sets_the_time_until_ntp_does(machine):
    running = machine.clock()
    running.set(NOW + 5000)
    assert (running.source, machine.clock().now()) == (TimeSource.ADMINISTRATOR, near(NOW + 5000))
    machine.synchronised = True
    assert (running.source, running.now()) == (TimeSource.NTP, near(NOW))
    with pytest.raises(HardwareError, match="NTP"):
        running.set(NOW + 5000)


def test_a_folder_that_cannot_be_written_does_not_stop_the_clock(machine):
    running = SystemClock(machine.root / "missing", machine.root)
    running.set(NOW)
    assert running.source is TimeSource.ADMINISTRATOR


def test_only_the_first_notifier_speaks_to_systemd(monkeypatch):
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
    ):
        systemd.bind(str(Path(folder, "notify")))
        monkeypatch.setenv("NOTIFY_SOCKET", systemd.getsockname())
        notifier = Notifier()
        Notifier().stopping()
        notifier.ready()
        notifier.alive()
        assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
