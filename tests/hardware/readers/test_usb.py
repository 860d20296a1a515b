import fcntl
import os
from itertools import takewhile

import pytest

from facegate.hardware.events import BadRead, CardRead, KeyPress, PartKind, PartStatus
from facegate.hardware.readers.opening import open_reader
from facegate.hardware.readers.usb import INPUT_EVENT, WedgeDecoder
from facegate.hardware.settings import UsbReaderSettings
from tests.support.hardware import Heard

CODES = {**{str(n): n + 1 for n in range(1, 10)}, "0": 11, "\n": 28, "b": 48, "e": 18, "^": 42}
CODES |= {",": 51, ":": 39, "/": 53, "\t": 15, "q": 16}  # On AZERTY, the key for Q types an A.


def keystrokes(text, start=0.0, pace=0.01):
    """Press, repeat and release for each key. `^` is Shift."""
    return [
        (start + number * pace, 1, CODES[key], value)
        for number, key in enumerate(text)
        for value in (1, 2, 0)
    ]


def typed(events, types="decimal"):
    heard = []
    decoder = WedgeDecoder(UsbReaderSettings(device="", types=types), heard.append)
    for event in events:
        decoder.event(*event)
    decoder.finish()
    return heard


def test_a_card_has_one_form_however_it_is_typed():
    card = [CardRead("8071534")]
    assert typed(keystrokes("0008071534\n")) == card
    assert typed(keystrokes("0008071534")) == card
    assert typed(keystrokes("007^b296^e\n"), "hex") == card
    assert typed(keystrokes(":8071534^/\t")) == card
    assert typed(keystrokes("00^:7b^:29^:6e\n"), "hex") == card


def test_stray_keys_do_not_join_the_next_card():
    assert typed(keystrokes("12") + keystrokes("8071534\n", start=5)) == [CardRead("8071534")]


def test_a_card_with_lost_keys_is_dropped():
    dropped = (0.03, 0, 3, 0)
    (bad,) = typed([*keystrokes("80"), dropped, *keystrokes("1534\n", start=0.04)])
    assert "lost" in bad.cause


def test_hex_from_a_reader_set_to_decimal_names_the_setting():
    (bad,) = typed(keystrokes("7b296e\n"))
    assert "`types`" in bad.remedy


@pytest.mark.parametrize(
    ("text", "types"),
    [("12,3456", "decimal"), ("7bq296", "hex"), ("q7b296", "hex"), ("7:b2:96e", "hex")],
)
def test_a_key_that_is_no_digit_is_never_skipped(text, types):
    (bad,) = typed(keystrokes(text + "\n"), types)
    assert isinstance(bad, BadRead)
    assert "layout" in bad.remedy


def test_a_keypad_sends_keys():
    assert typed(keystrokes("1b2\n", pace=2), "keys") == [KeyPress(key) for key in "12#"]


def test_a_reader_is_found_when_plugged_in_and_missed_when_pulled_out(tmp_path, monkeypatch):
    device, sink, grabs = tmp_path / "event0", Heard(), []
    monkeypatch.setattr(fcntl, "ioctl", lambda _, *request: grabs.append(request))
    reader = open_reader(UsbReaderSettings(device=str(device)), sink)
    assert "No such file" in str(sink.next().problem)
    os.mkfifo(device)
    with device.open("wb", buffering=0) as stream:
        assert sink.next() == PartStatus(f"USB reader {device}", None, PartKind.READER)
        stream.write(b"".join(INPUT_EVENT.pack(1, 0, *e[1:]) for e in keystrokes("1234\n")))
        assert sink.next() == CardRead("1234")
    assert "plug it in" in str(sink.next().problem)
    reader.close()
    assert grabs[0] == (0x40044590, 1)


@pytest.mark.parametrize(("types", "cards"), [("decimal", ["1234"]), ("keys", [])])
def test_a_reader_at_the_way_out_sends_cards_and_nothing_else(tmp_path, monkeypatch, types, cards):
    device, sink = tmp_path / "event0", Heard()
    monkeypatch.setattr(fcntl, "ioctl", lambda *_: None)
    os.mkfifo(device)
    reader = open_reader(UsbReaderSettings(device=str(device), types=types, way_out=True), sink)
    with device.open("wb", buffering=0) as stream:
        stream.write(b"".join(INPUT_EVENT.pack(1, 0, *e[1:]) for e in keystrokes("1,2\n1234\n")))
    heard = list(takewhile(lambda event: not isinstance(event, PartStatus), iter(sink.next, None)))
    reader.close()
    assert heard == [CardRead(card, way_out=True) for card in cards]
