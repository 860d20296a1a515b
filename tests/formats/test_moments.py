from datetime import datetime

import pytest

from facegate.formats.dates import DateError
from facegate.formats.moments import parse_end

NOON = datetime.fromisoformat("2027-01-04 12:00").timestamp()


@pytest.mark.parametrize(
    "text", ["90m", "1h30m", "1H 30min", "5400s", "13:30", "13.30", "2027-01-04T13:30"]
)
def test_spellings_of_one_end(text):
    assert parse_end(text, NOON) == NOON + 5400


@pytest.mark.parametrize("text", ["1:30pm", "4 Jan 2027, 13:30", "2027-01-04 13:30:00.000"])
def test_an_end_is_spelt_as_in_the_logs_filter(text):
    assert parse_end(text, NOON) == NOON + 5400


@pytest.mark.parametrize("text", ["", "90", "25:00", "2027-01-04", "soon", "9" * 400 + "d"])
def test_what_is_no_time_or_could_be_several(text):
    with pytest.raises(DateError, match="is not a time"):
        parse_end(text, NOON)
