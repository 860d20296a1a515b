import random
import time
from collections import Counter
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facegate.cards import canonical
from facegate.hardware import gpio
from facegate.hardware.events import BadRead, CardRead, KeyPress
from facegate.hardware.readers.formats import BAD_PARITY
from facegate.hardware.readers.opening import open_reader
from facegate.hardware.readers.wiegand import Framer, decode
from facegate.hardware.settings import WiegandSettings
from tests.support.hardware import Heard, Lines

# A 13.56 MHz reader sending one tag twice, captured at 20 kHz by the sigrok project
# (sigrok-dumps, wiegand-8a640910). Each bit began 47 samples after the last, but for two at 46.
RECORDED_BITS = "0010001010011001000000100100010000"
RECORDED_CARD = CardRead(canonical("0x45320488"))
RECORDED = [
    (bit, sample / 20_000)
    for start, short in ((12448, (5, 19)), (23808, (12, 27)))
    for bit, sample in zip(
        RECORDED_BITS,
        accumulate((46 if n in short else 47 for n in range(33)), initial=start),
        strict=True,
    )
]


def reported(pulses, lost=()):
    events, counts = [], Counter()
    framer = Framer(events.append)
    for place, (bit, at) in enumerate(sorted(pulses, key=lambda pulse: pulse[1]), 1):
        counts[bit] += 1
        if place not in lost:
            framer.pulse(bit, at, counts[bit])
    framer.settle(float("inf"))
    return events


def heard(pulses, lost=()):
    return [event for event in reported(pulses, lost) if not isinstance(event, BadRead)]


def timed(bits, start=1.0, interval=0.002):
    return [(bit, start + number * interval) for number, bit in enumerate(bits)]


def with_parity(data, covered):
    return f"{data[:covered].count('1') % 2}{data}{1 - data[-covered:].count('1') % 2}"


def test_a_recorded_reader():
    assert heard(RECORDED) == [RECORDED_CARD] * 2


@pytest.mark.parametrize("seed", range(20))
def test_the_recording_survives_jitter_ringing_and_stray_pulses_between_reads(seed):
    noise = random.Random(seed)
    pulses = [(bit, at + noise.uniform(0, 900e-6)) for bit, at in RECORDED]
    pulses += [(bit, at + noise.uniform(1e-6, 120e-6)) for bit, at in noise.choices(pulses, k=30)]
    pulses += [(noise.choice("01"), at) for at in (0.3, 0.8, 0.9, 0.901, 1.5)]
    assert heard(pulses) == [RECORDED_CARD] * 2


@pytest.mark.parametrize("place", range(34))
def test_damage_to_any_bit_loses_that_read_and_not_the_next(place):
    bit, at = RECORDED[place]
    other, rest = "10"[int(bit)], RECORDED[:place] + RECORDED[place + 1 :]
    assert heard(rest) == [RECORDED_CARD]
    if 0 < place < 32:  # With two gone it has a 32-bit card's length, and that has no parity.
        assert heard(rest[:place] + rest[place + 1 :]) == [RECORDED_CARD]
    assert heard([*rest, (other, at)]) == [RECORDED_CARD]
    assert heard([*RECORDED, (other, at + 5e-6)]) == [RECORDED_CARD]
    assert heard([*RECORDED, (bit, at + 1e-3)]) == [RECORDED_CARD]


def test_edges_that_the_kernel_lost_cannot_turn_a_long_card_into_a_short_one():
    short = with_parity("0" * 23 + "1", 12)
    assert heard(timed(short)) == [CardRead("1")]
    assert heard(timed("0" * 8 + short), lost=range(1, 9)) == []


@given(st.sampled_from([(24, 12), (32, 16), (35, 18)]), st.data())
def test_every_format_at_any_speed(form, data):
    width, covered = form
    number = data.draw(st.integers(0, 2**width - 1))
    interval = data.draw(st.floats(200e-6, 20e-3))
    bits = with_parity(f"{number:0{width}b}", covered)
    assert heard(timed(bits, interval=interval)) == [CardRead(str(number))]
    flip = data.draw(st.integers(0, width + 1))
    assert decode(bits[:flip] + "10"[int(bits[flip])] + bits[flip + 1 :]) is BAD_PARITY


def corporate_1000(length, data):
    """The masks of each parity bit, as the Proxmark3 project documents these formats."""
    even, odd = {35: (0x1B6DB6DB6, 0x36DB6DB6C), 48: (0x1B6DB6DB6DB6, 0x36DB6DB6DB6C)}[length]
    word = data << 1
    word |= (word & even).bit_count() % 2 << length - 2
    word |= 1 - (word & odd).bit_count() % 2
    word |= (1 - word.bit_count() % 2) << length - 1
    return f"{word:0{length}b}"


@given(st.sampled_from([32, 35, 48, 58]), st.data())
def test_longer_cards_have_the_number_that_an_osdp_reader_gives(length, data):
    width = {32: 32, 35: 32, 48: 45, 58: 56}[length]
    number = data.draw(st.integers(0, 2**width - 1))
    bits = f"{number:0{width}b}"
    if length != 32:
        bits = with_parity(bits, 28) if length == 58 else corporate_1000(length, number)
        flip = data.draw(st.integers(0, length - 1))
        assert decode(bits[:flip] + "10"[int(bits[flip])] + bits[flip + 1 :]) is BAD_PARITY
    (card,) = heard(timed(bits))
    assert (card.card, card.bits) == (str(int(bits, 2)), bits)


def test_an_unknown_length_is_reported_and_stray_pulses_are_not():
    (bad,) = reported(timed("10" * 20) + timed("101", start=2))
    assert "40 bits" in bad.cause


def test_a_card_has_the_form_printed_on_it():
    assert decode("1" + "01111011" + "0010100101101110" + "0").card == canonical("123,10606")


def test_keypads():
    assert [decode(bits) for bits in ("0111", "1010", "1011", "11100001", "01001011")] == [
        KeyPress(key) for key in "7*#1#"
    ]
    assert decode("1100") is None
    assert decode("11110001") is None


def test_through_the_readers_thread(monkeypatch):
    pytest.importorskip("gpiod")
    lines, sink, start = Lines({}), Heard(), time.monotonic() - 2
    monkeypatch.setattr(gpio, "claim_inputs", lambda *_, **__: lines)
    lines.feed([(23 + int(bit), True, start + at) for bit, at in RECORDED])
    reader = open_reader(WiegandSettings(), sink)
    assert [sink.next(), sink.next()] == [RECORDED_CARD] * 2
    reader.close()
