"""The site's settings: how long things are kept, and whether consent is required."""

from typing import Annotated, TypedDict

from msgspec.structs import asdict

from facegate.formats.fields import Option
from facegate.operations.operation import operation
from facegate.operations.roles import OWNER
from facegate.records import Retention, Roster, expiry
from facegate.records.versions import require_current


class Changes(TypedDict, total=False):
    """Fields of `Retention`. What is left out stays as it is."""

    template_days: Annotated[
        int | None,
        Option("delete faces this long after enrolment, or `never`", "DAYS", none="never"),
    ]
    log_days: Annotated[int | None, Option("delete log entries, or `never`", "DAYS", none="never")]
    log_entries: Annotated[int, Option("the most that the log holds", "N")]
    require_consent: Annotated[bool, Option("enrol no face without a date of consent")]
    pictures: Annotated[bool, Option("keep a picture of each denial and alarm; off deletes them")]
    picture_days: Annotated[int, Option("delete each picture after this long", "DAYS")]
    picture_megabytes: Annotated[int, Option("the most that a door's pictures take", "MB")]


@operation("settings.change", OWNER)
def change(roster: Roster, changes: Changes, *, actor: str, seen: str | None = None) -> Retention:
    require_current(seen, roster.site.settings, "these settings")
    settings = Retention(**{**asdict(roster.site.settings), **changes})
    if settings != roster.site.settings:
        roster.site.configure(settings, actor=actor)
    return settings


expire = operation("settings.expire", locked=False)(expiry.expire)
