"""Viewing the picture of a denial or an alarm, which stays at the door that took it."""

from facegate.access.commands import GetKeptPicture
from facegate.errors import FacegateError
from facegate.fleet.hub.registry import Registry
from facegate.operations import log, paired_doors
from facegate.operations.operation import operation
from facegate.operations.roles import MANAGER
from facegate.records import Roster, pictures
from facegate.vault import LogFilter


@operation("pictures.view", MANAGER, locked=False)
def view(roster: Roster, picture: str, *, actor: str) -> bytes:
    """Fetch the JPEG that a log entry names. It is given only once the viewing is in the log."""
    if not roster.site.settings.pictures:
        raise FacegateError("pictures are turned off, so none is kept")
    time = pictures.taken_at(picture)
    only = LogFilter(events=pictures.EVENTS, since=time, until=time + 1)
    for line in log.read(roster, only):
        if line.details.get("picture_id") == picture:
            break
    else:
        raise FacegateError("the log names no such picture", "copy its name from a denial or alarm")
    if log.REMOVED in (line.person, line.details.get("card"), *line.names.values()):
        raise FacegateError("that picture went with a person's erasure")  # Or will, at its door.
    door = line.details.get("door")
    jpeg = _fetch(roster, door, picture, actor) if door else pictures.get(roster, picture)
    roster.vault.audit("picture_viewed", person=line.person_id, actor=actor, picture_id=picture)
    return jpeg


def _fetch(roster: Roster, door: str, picture: str, actor: str) -> bytes:
    """Ask the door of that name or, since it may have been renamed, each door."""
    doors = Registry(roster).paired()
    problem = FacegateError(f"{door} is no longer paired", "view the picture at that door")
    for each in [each for each in doors if each.name == door] or doors:
        try:
            return paired_doors.ask(roster, each.id, GetKeptPicture(picture, actor=actor)).picture
        except FacegateError as error:
            problem = error
    raise problem
