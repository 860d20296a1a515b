"""How long a site keeps things, and whether it insists on consent."""

import msgspec

from facegate.records.person import PeopleError, Person
from facegate.vault.audit_log import DEFAULT_LIMIT

DAY = 24 * 60 * 60
CODE_DAYS = 7  # For which a courier's code can last, from its issue.
_MAX_DAYS = 36_500
_LOG_ENTRIES = range(1_000, 100_000_001)


class Retention(msgspec.Struct, frozen=True):
    """A site's retention settings.

    None keeps things for ever, though the log never holds more than `log_entries`.
    """

    template_days: int | None = None
    log_days: int | None = None
    log_entries: int = DEFAULT_LIMIT
    require_consent: bool = False
    pictures: bool = False  # Of denials and alarms.
    picture_days: int = 7
    picture_megabytes: int = 20

    def __post_init__(self) -> None:
        for days in (self.template_days, self.log_days):
            if days is not None and not 1 <= days <= _MAX_DAYS:
                raise PeopleError(f"keep things for 1 to {_MAX_DAYS} days, or for ever")
        if not (1 <= self.picture_days <= 365 and 1 <= self.picture_megabytes <= 200):
            raise PeopleError("keep pictures for 1 to 365 days, in 1 to 200 MB")
        if self.log_entries not in _LOG_ENTRIES:
            raise PeopleError(f"the log holds {_LOG_ENTRIES[0]:,} to {_LOG_ENTRIES[-1]:,} entries")

    def template_expired(self, person: Person, now: float) -> bool:
        if self.template_days is None or person.enrolled is None:
            return False
        return now >= person.enrolled + self.template_days * DAY
