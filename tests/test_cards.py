import pytest
from hypothesis import given
from hypothesis import strategies as st

from facegate.cards import CardError, canonical, tidy, with_facility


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


@pytest.mark.parametrize(
    "text", ["7B296E", "00 7b 29 6E", "00-7B-29-6E", "123-10606", "'0008071534", "8,071,534"]
)
def test_other_spellings_are_tidied_into_one_that_is_stored(text):
    assert canonical(tidy(text)) == "8071534"


@pytest.mark.parametrize("text", ["04 52 31 18", "8071540 8071541", "101 102"])
def test_digits_that_could_be_read_in_two_ways_are_refused(text):
    with pytest.raises(CardError, match="could be"):
        tidy(text)


def test_a_facility_code_joins_its_number():
    assert with_facility("123", "10606") == "123:10606"
    assert with_facility("123", "8071534") == "8071534"
    with pytest.raises(CardError, match="does not fit"):
        with_facility("77", "8071534")


@given(st.integers(0, 2**128 - 1))
def test_the_canonical_form_is_the_decimal_number(number):
    assert canonical(hex(number)) == canonical(f"{number:040}") == str(number)
