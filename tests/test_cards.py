import pytest
from hypothesis import given
from hypothesis import strategies as st

from facegate.cards import CardError, canonical


@pytest.mark.parametrize(
    "text",
    ["8071534", "0008071534", " 807 1534\n", "123:10606", "123,10606", "0x7B296E", "00:7b:29:6E"],
)
def test_every_spelling_of_a_card_is_one_card(text):
    assert canonical(text) == "8071534"


@pytest.mark.parametrize("text", ["", "abc", "1,234", "12.5", "-5", "1:65536", "٣", "9" * 5000])
def test_other_text_is_refused(text):
    with pytest.raises(CardError, match="not a card number"):
        canonical(text)


def test_a_number_that_a_spreadsheet_rounded_is_named_as_such():
    with pytest.raises(CardError, match="rounded"):
        canonical("1.23457E+11")


@given(st.integers(0, 2**128 - 1))
def test_the_canonical_form_is_the_decimal_number(number):
    assert canonical(hex(number)) == canonical(f"{number:040}") == str(number)
