"""Operations on a door: this machine's own, which is called `here`, or one that is paired with it.

Doors are given by name or ID. A command returns a `Confirmation`, since one door that refuses or
is silent must not hide that others have obeyed. Each takes the state folder's path and opens the
vault only for a paired door, so that a lockdown here needs no vault that opens. Only
then is `paired_doors` imported, which is slow.
"""

from collections.abc import Sequence
from pathlib import Path

from facegate import site_time
from facegate.access import commands
from facegate.access.commands import OWN_DOOR
from facegate.access.rules import MAX_HOLD_SECONDS
from facegate.daemon.client import DoorClient, DoorError
from facegate.daemon.ipc.answers import Answer, Confirmation
from facegate.daemon.ipc.control_messages import Check, Status
from facegate.errors import FacegateError
from facegate.fleet.door.obey import obey
from facegate.operations.operation import operation, roster_at
from facegate.operations.roles import MANAGER, OWNER, RECEPTION, VIEWER
from facegate.text import printable


@operation("door.unlock", RECEPTION, says="unlocked", locked=False)
def unlock(state: Path, door: str = OWN_DOOR, *, actor: str) -> Confirmation:
    """Unlock a door, as for one person."""
    return _command(state, door, commands.Unlock(actor=actor))


@operation("door.hold_open", MANAGER, says="held unlocked", locked=False)
def hold_open(state: Path, door: str, seconds: float, *, actor: str) -> Confirmation:
    """Hold a door unlocked for a time."""
    if not 1 <= seconds <= MAX_HOLD_SECONDS:
        raise DoorError(
            f"a hold-open must end within the next {MAX_HOLD_SECONDS // 3600} hours",
            "give a time that is still to come, or use opening hours for longer",
        )
    return _command(state, door, commands.HoldOpen(seconds, actor=actor))


@operation("door.lock", RECEPTION, says="locked", locked=False)
def lock(state: Path, door: str = OWN_DOOR, *, actor: str) -> Confirmation:
    """End an unlock, a hold-open or the opening hours under way. Members still come in."""
    return _command(state, door, commands.Lock(actor=actor))


# Only an owner may, since a clock that is set forward makes retention delete the log.
@operation("door.trust_clock", OWNER, says="its clock is set", locked=False)
def trust_clock(state: Path, door: str, now: float | None, *, actor: str) -> Confirmation:
    """Vouch for the time at a door until its next boot. With none given, it is this machine's."""
    if now is None and door != OWN_DOOR:
        now = site_time.now()
    return _command(state, door, commands.TrustClock(now, actor=actor))


@operation("door.lockdown", RECEPTION, says="locked down", locked=False)
def lockdown(
    state: Path, doors: Sequence[str] | None = (OWN_DOOR,), *, actor: str
) -> list[Confirmation]:
    """Admit nobody until released. The way out still works.

    None is every door of a hub. The order stands for any door that is offline.
    """
    order = commands.LockdownOrder(actor=actor[:190], whole_site=doors is None)
    command = commands.LockDown(order, actor=actor)
    if _only_here(doors):
        return [_command(state, OWN_DOOR, command)]
    from facegate.operations import paired_doors

    with roster_at(state) as roster:
        return paired_doors.lock_down(roster, doors, command)


@operation("door.release", MANAGER, says="released", locked=False)
def release(
    state: Path, doors: Sequence[str] | None = (OWN_DOOR,), *, actor: str, seen: str | None = None
) -> list[Confirmation]:
    """End a lockdown.

    It withdraws the hub's orders and lifts the lockdowns that are known here, but no later one.
    """
    if not _only_here(doors):
        from facegate.operations import paired_doors

        with roster_at(state) as roster:
            return paired_doors.release(roster, doors, actor, seen)
    known = None
    if seen is not None:
        from facegate.records.versions import require_current

        known = tuple(sorted(DoorClient(state).status().lockdowns))
        require_current(seen, {OWN_DOOR: known} if known else {}, "the lockdown")
    return [_command(state, OWN_DOOR, commands.Release(known, actor=actor))]


@operation("door.status", VIEWER, locked=False)
def status(state: Path, door: str = OWN_DOOR, *, actor: str) -> Status:
    """Ask a door for its state at this moment."""
    return _question(state, door, commands.GetStatus(actor=actor)).state or Status()


@operation("door.read_card", RECEPTION, locked=False)
def read_card(state: Path, door: str, *, actor: str) -> str:
    """Read the next card that is held to a door's reader, within 30 seconds."""
    return printable(_question(state, door, commands.ReadCard(30, actor=actor)).card)


@operation("door.preview", RECEPTION, locked=False)
def preview(state: Path, door: str, *, actor: str) -> bytes:
    """Take the next frame from a door's camera, as a JPEG. Nothing keeps it."""
    return _question(state, door, commands.GetPicture(actor=actor)).picture


@operation("door.examine", VIEWER, locked=False)
def examine(state: Path, door: str, *, actor: str) -> list[Check]:
    """Have a paired door run `doctor`'s quick checks. `install.doctor.checks_at` takes any door."""
    return [
        Check(printable(each.name), each.level, printable(each.finding), printable(each.remedy))
        for each in _question(state, door, commands.Examine(actor=actor)).checks
    ]


def _only_here(doors: Sequence[str] | None) -> bool:
    return doors is not None and list(doors) == [OWN_DOOR]


def _command(state: Path, door: str, command: commands.Command) -> Confirmation:
    if door != OWN_DOOR:
        from facegate.operations import paired_doors

        with roster_at(state) as roster:
            return paired_doors.send(roster, [door], command)[0]
    try:
        answer = obey(state, command)
    except FacegateError as error:
        answer = Answer.of(error)
    return Confirmation.of(OWN_DOOR, OWN_DOOR, command, answer)


def _question(state: Path, door: str, question: commands.Question) -> Answer:
    if door == OWN_DOOR:
        return obey(state, question)
    from facegate.operations import paired_doors

    with roster_at(state) as roster:
        return paired_doors.ask(roster, door, question)
