from datetime import date

import pytest

from facegate.formats.dates import DateError, parse_date


@pytest.mark.parametrize(
    "text",
    [
        *("2027-01-31", "2027/1/31", "20270131", "2027-01-31 00:00:00", "2027-01-31T00:00:00Z"),
        *("31/01/2027", "1/31/2027", "1/31/27 12:00 AM", "31.1.2027", "31-Jan-27"),
        *("31 January 2027", "Jan 31st, 2027", "Sunday, January 31, 2027"),
    ],
)
def test_dates_as_people_write_them(text):
    assert parse_date(text) == date(2027, 1, 31)


@pytest.mark.parametrize(
    "text", ["01/02/2027", "27-01-31", "2027-02-30", "2027-01-31 17:00", "46418", "soon"]
)
def test_unclear_dates_are_refused(text):
    with pytest.raises(DateError, match="2027-01-31"):
        parse_date(text)
