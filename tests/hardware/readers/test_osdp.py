"""Our control panel against libosdp's own peripheral, over a pty."""

import os
import tty
from contextlib import ExitStack

import pytest

from facegate.cards import canonical
from facegate.hardware.errors import HardwareError
from facegate.hardware.events import CardRead, KeyPress
from facegate.hardware.readers.opening import open_reader
from facegate.hardware.settings import OsdpSettings
from facegate.hardware.signals import Signal
from tests.support.hardware import Heard
from tests.support.waiting import wait_until

osdp = pytest.importorskip("osdp")
Wire = pytest.importorskip("tests.support.osdp").Wire
ours = pytest.importorskip("facegate.hardware.readers.osdp")

KEY = bytes(range(16))
CARD = int("1" + "01111011" + "0010100101101110" + "0" + "000000", 2).to_bytes(4)


class Bench(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.far, near = os.openpty()
        self.callback(os.close, self.far)
        self.callback(os.close, near)
        tty.setraw(near)
        os.set_blocking(self.far, False)
        self.key_file = folder / "osdp.key"
        self.settings = OsdpSettings(port=os.ttyname(near), address=5, key_file=str(self.key_file))
        self.sink = Heard()

    def peripheral(self, key, *flags):
        kinds = osdp.Capability
        able = osdp.PDCapabilities([(kinds.LEDControl, 4, 1), (kinds.AudibleControl, 2, 1)])
        info = osdp.PDInfo(5, Wire(self.far), key, flags=list(flags))
        device = osdp.PeripheralDevice(info, able, log_level=osdp.LogLevel.Emergency)
        device.start()
        self.callback(device.teardown)
        return device

    def reader(self):
        reader = open_reader(self.settings, self.sink)
        self.callback(reader.close)
        return reader

    def next_read(self):
        """On a busy machine the link may drop and come back first."""
        return next(e for e in iter(self.sink.next, None) if isinstance(e, CardRead | KeyPress))


@pytest.fixture
def bench(tmp_path):
    with Bench(tmp_path) as bench:
        yield bench


def command(device, kind):
    return wait_until(lambda: isinstance(got := device.get_command(timeout=1), kind) and got)


def test_cards_keys_signals_and_tamper_cross_the_secure_channel(bench):
    bench.key_file.write_text(KEY.hex().upper() + "\r\n")
    device, reader = bench.peripheral(KEY, osdp.LibFlag.EnforceSecure), bench.reader()
    command(device, osdp.commands.Buzzer)
    assert device.is_sc_active()

    device.submit_event(osdp.events.CardRead(data=bytes([CARD[0] ^ 1, *CARD[1:]]), bits=26))
    device.submit_event(osdp.events.CardRead(data=CARD, bits=26))
    device.submit_event(osdp.events.CardRead(data=bytes.fromhex("007b296e")))
    device.submit_event(osdp.events.CardRead(data=bytes.fromhex("0000007b296e")))
    device.submit_event(osdp.events.KeyPress(data=b"4\x7f2\r"))
    assert [bench.next_read() for _ in range(7)] == [
        *[CardRead(canonical("123:10606"))] * 3,
        *map(KeyPress, "4*2#"),
    ]

    reader.show(Signal.GRANTED)
    assert command(device, osdp.commands.LED).permanent.on_color.name == "Green"
    reader.show(Signal.DENIED)
    assert command(device, osdp.commands.LED).temporary.on_color.name == "Red"
    assert command(device, osdp.commands.Buzzer).rep_count == 3

    device.submit_event(osdp.events.Status(type=osdp.StatusReportType.Local, report=b"\1\0"))
    wait_until(lambda: "tamper" in str(bench.sink.next().problem))


@pytest.mark.parametrize(
    ("key", "flags"),
    [(None, []), (KEY[::-1], []), (None, [osdp.LibFlag.InstallMode])],
    ids=["plain text", "another key", "install mode"],
)
def test_a_reader_without_our_key_is_never_heard_or_given_it(bench, monkeypatch, key, flags):
    monkeypatch.setattr(ours, "_ANSWER_TIMEOUT", 1.5)
    bench.key_file.write_text(KEY.hex())
    device = bench.peripheral(key, *flags)
    device.submit_event(osdp.events.CardRead(data=CARD, bits=26))
    bench.reader()
    assert "no secure answer" in str(bench.sink.next().problem)
    assert bench.sink.empty()
    assert not any(isinstance(got, osdp.commands.Keyset) for got in device.command_queue.queue)


def test_pairing_gives_a_new_reader_a_secret_key(bench):
    device = bench.peripheral(None, osdp.LibFlag.InstallMode)
    ours.pair(bench.settings, seconds=60)
    assert command(device, osdp.commands.Keyset).data.hex() == bench.key_file.read_text().strip()
    assert bench.key_file.stat().st_mode & 0o007 == 0


def test_pairing_with_no_reader_fails(bench):
    with pytest.raises(HardwareError, match="install mode"):
        ours.pair(bench.settings, seconds=0.2)


@pytest.mark.parametrize("text", [None, "12", "not hex", "303132333435363738393a3b3c3d3e3f"])
def test_a_missing_bad_or_public_key_is_refused(bench, text):
    if text:
        bench.key_file.write_text(text)
    bench.reader()
    assert "facegate reader pair" in str(bench.sink.next().problem)
