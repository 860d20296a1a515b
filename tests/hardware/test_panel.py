"""facegate as a reader, against libosdp's own controller over a pty."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from facegate.cli.main import main
from facegate.hardware.errors import HardwareError
from facegate.hardware.events import PanelLight, PanelReceipt, PartStatus
from facegate.hardware.panel import open_panel
from tests.support.hardware import Heard
from tests.support.waiting import wait_until

osdp = pytest.importorskip("osdp")
ours = pytest.importorskip("facegate.hardware.osdp_peripheral")
support = pytest.importorskip("tests.support.osdp")

CARD = "1" + "01111011" + "0010100101101110" + "0"
LATER_CARD = "0" * 36 + "1"


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr(ours, "DELIVERY_SECONDS", 20)  # The machine may be busy.
    with support.SitePanel(tmp_path) as site:
        site.sink = Heard()
        yield site


def reader(site):
    panel = open_panel(site.settings, site.sink)
    site.callback(panel.close)
    return panel


def linked(site):
    panel = reader(site)
    site.start()
    wait_until(lambda: panel._linked)
    return panel


def heard(site, kind):
    return next(event for event in iter(site.sink.next, None) if isinstance(event, kind))


def test_cards_arrive_bit_for_bit_and_lights_and_tamper_cross(site):
    panel = linked(site)
    for attempt, bits in enumerate((CARD, "0" * 31 + "1", "10" * 29, LATER_CARD)):
        panel.send_card(attempt, bits)
        assert site.next_card() == bits
        assert heard(site, PanelReceipt) == PanelReceipt(attempt, True)

    at_rest = osdp.commands.PermanentLEDParams(on_color=osdp.LEDColor.Red, on_count=1)
    site.send(osdp.commands.LED(permanent=at_rest))
    site.flash("Green")
    site.flash("Red")
    assert [heard(site, PanelLight).green for _ in range(2)] == [True, False]

    panel.set_tamper(True)
    wait_until(lambda: site.next(osdp.events.Status).report[0])


def test_with_no_panel_a_card_fails_at_once_and_is_not_kept(site, monkeypatch):
    monkeypatch.setattr(ours, "_ANSWER_TIMEOUT", 0.3)
    panel = reader(site)
    panel.send_card(1, CARD)
    assert site.sink.next() == PanelReceipt(1, False)
    assert "nobody can come in" in site.sink.next().problem.cause
    site.start()
    assert site.sink.next().problem is None
    panel.send_card(2, LATER_CARD)
    assert site.next_card() == LATER_CARD


def test_a_card_that_the_panel_does_not_collect_is_withdrawn(site, monkeypatch):
    panel = linked(site)
    site.wire.mute = True
    time.sleep(0.3)
    with monkeypatch.context() as patch:
        patch.setattr(ours, "DELIVERY_SECONDS", 0.3)
        panel.send_card(1, CARD)
    assert heard(site, PanelReceipt) == PanelReceipt(1, False)
    site.wire.mute = False
    assert first_card_once_the_link_is_back(site, panel) == LATER_CARD


def test_a_card_lost_on_the_wire_is_not_reported_received_or_repeated_later(site, monkeypatch):
    panel = linked(site)
    time.sleep(0.3)
    site.wire.deaf_to_cards = True
    with monkeypatch.context() as patch:
        patch.setattr(ours, "DELIVERY_SECONDS", 0.6)
        panel.send_card(1, CARD)
    assert heard(site, PanelReceipt) == PanelReceipt(1, False)
    site.wire.deaf_to_cards = False
    assert first_card_once_the_link_is_back(site, panel) == LATER_CARD


def first_card_once_the_link_is_back(site, panel):
    time.sleep(1.5)  # Long enough for the controller to ask again.
    while event := site.controller.get_event(support.ADDRESS, timeout=-1):
        assert not isinstance(event, osdp.events.CardRead)

    def delivered():
        site.start()  # Left alone, libosdp's controller may wait minutes before it tries again.
        site.controller.sc_wait(support.ADDRESS, timeout=5)
        time.sleep(0.5)
        panel.send_card(2, LATER_CARD)
        return heard(site, PanelReceipt).received

    wait_until(delivered)
    return site.next_card()


@pytest.mark.parametrize("key", [None, support.KEY[::-1]], ids=["plain text", "another key"])
def test_a_panel_without_the_key_gets_no_card_and_cannot_set_one(site, monkeypatch, key):
    monkeypatch.setattr(ours, "_ANSWER_TIMEOUT", 1.5)
    panel = reader(site)
    site.start(key, flags=())
    assert "secure channel" in heard(site, PartStatus).problem.cause
    panel.send_card(1, CARD)
    assert site.sink.next() == PanelReceipt(1, False)
    assert site.key_file.read_text() == support.KEY.hex()


def delivers(site, panel):
    def received():
        panel.send_card(1, CARD)
        return heard(site, PanelReceipt).received

    wait_until(received)
    return site.next_card() == CARD


def test_a_new_key_is_used_at_once_and_after_a_restart(site):
    panel, new = linked(site), support.KEY[::-1]
    site.send(osdp.commands.Keyset(data=new))
    wait_until(lambda: site.key_file.read_text() == f"{new.hex()}\n")
    assert delivers(site, panel)
    panel.close()
    panel = reader(site)
    site.start(new)
    assert delivers(site, panel)


def test_a_new_key_that_cannot_be_saved_is_an_alarm_until_it_is(site):
    panel, new = linked(site), support.KEY[::-1]
    site.key_file.unlink()
    site.send(osdp.commands.Keyset(data=new))
    assert "new key cannot be saved" in heard(site, PartStatus).problem.cause
    assert delivers(site, panel)
    site.key_file.touch()
    assert heard(site, PartStatus).problem is None
    assert site.key_file.read_text().strip() == new.hex()


@pytest.mark.parametrize("pairing", [False, True])
def test_another_address_is_refused(site, pairing):
    """The controller follows an accepted change, so the link alone would prove nothing."""
    seen, key = [], None if pairing else support.KEY
    with ours._device(site.settings, key, seen.append):
        site.start(key, flags=())
        site.send(osdp.commands.Comset(address=9, baud_rate=19200))
        site.flash("Green")
        wait_until(lambda: any(isinstance(each, osdp.commands.LED) for each in seen))
    assert not any(isinstance(each, osdp.commands.ComsetDone) for each in seen)


def test_the_alarm_comes_eight_seconds_after_the_last_poll(site):
    linked(site)
    site.stop()
    stopped = time.monotonic()
    assert "does not poll" in heard(site, PartStatus).problem.cause
    assert 7 < time.monotonic() - stopped < 15  # Not libosdp's 8 seconds, and then ours.


def test_pairing_saves_the_key_that_the_panel_sets(site, tmp_path):
    site.key_file.unlink()
    config = tmp_path / "door.toml"
    config.write_text(f"panel = {site.toml}")
    command = ["--state", str(tmp_path), "reader", "pair-panel", "--config", str(config)]
    with ThreadPoolExecutor() as pool:
        pairing = pool.submit(main, command)
        time.sleep(0.3)
        site.start(flags=())
        assert pairing.result() == 0
    assert site.key_file.read_text().strip() == support.KEY.hex()
    assert site.key_file.stat().st_mode & 0o007 == 0


def test_pairing_with_no_panel_keeps_the_old_key(site):
    with pytest.raises(HardwareError, match="did not set a key"):
        ours.pair(site.settings, seconds=0.2)
    assert site.key_file.read_text() == support.KEY.hex()


@pytest.mark.parametrize("text", ["00" * 16, "303132333435363738393a3b3c3d3e3f"])
def test_a_public_key_is_refused(site, text):
    site.key_file.write_text(text)
    reader(site)
    assert "pair-panel" in site.sink.next().problem.remedy
