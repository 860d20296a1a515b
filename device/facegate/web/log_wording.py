"""The numbers and IDs in a log entry's details, as an office manager would read them."""

from contextlib import suppress

from msgspec.structs import replace

from facegate.operations.log import LogLine
from facegate.records import card_reads
from facegate.text import duration
from facegate.web.context import site
from facegate.web.wording import moment, phrase, sentence, spoken

# A person's page puts these into words.
_MEASURES = ("threshold", "unlike", "outmatched", "doubt", "picture", "brightness", "eye_distance")


def in_words(line: LogLine) -> LogLine:
    """The line with its details rewritten for a page."""
    details = {key: _detail(key, value) for key, value in line.readable.items()}
    if isinstance(seconds := details.pop("seconds", None), int | float):
        details["reason"] = f"for {duration(float(seconds))}"
    elif line.event == "locked_out":
        details["reason"] = "until an administrator clears it"
    details.pop("picture_id", None)  # It is a link.
    if line.event == "denied":
        details = {key: value for key, value in details.items() if key not in _MEASURES}
        if holder := card_reads.revoked_from(site().roster, line.details.get("card")):
            details |= {"reason": "revoked_card", "revoked_from": holder.name}
    return replace(line, details=details)


def _detail(key: str, value: object) -> object:
    if key == "false_accept_rate" and isinstance(value, float) and value >= 1e-12:
        return f"1 in {1 / value:,.0f}"
    if key in ("command", "mode"):
        return "lock down" if value == "lockdown" else spoken(phrase(str(value)).lower())
    if key == "problem":
        return sentence(str(value)).replace("`", "").removesuffix(".")
    if key == "made":
        with suppress(ValueError):
            return moment(str(value))
    if isinstance(value, float) and abs(value) < 0.1:
        return f"{value:.2g}"
    return str(value)[:8] if key == "bundle" else value
