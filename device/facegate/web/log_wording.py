"""The numbers and IDs in a log entry's details, as an office manager would read them."""

from contextlib import suppress

from msgspec.structs import replace

from facegate.operations.log import LogLine
from facegate.text import duration
from facegate.web.wording import moment


def in_words(line: LogLine) -> LogLine:
    """The line with its details rewritten for a page."""
    details = {key: _detail(key, value) for key, value in line.readable.items()}
    if line.event == "locked_out":
        details["reason"] = "until an administrator clears it"
        if isinstance(wait := details.pop("seconds", None), int):
            details["reason"] = f"for {duration(wait)}"
    return replace(line, details=details)


def _detail(key: str, value: object) -> object:
    if key == "false_accept_rate" and isinstance(value, float) and value >= 1e-12:
        return f"1 in {1 / value:,.0f}"
    if key == "made":
        with suppress(ValueError):
            return moment(str(value))
    if isinstance(value, float) and abs(value) < 0.1:
        return f"{value:.2g}"
    return str(value)[:8] if key == "bundle" else value
