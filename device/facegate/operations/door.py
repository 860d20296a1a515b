"""Operations on a door: this machine's own, which is called `here`, or one that is paired with it.

Doors are given by name or ID. A command returns a `Confirmation`, since one door that refuses or
is silent must not hide that others have obeyed. Each takes the state folder's path and opens the
vault only for a paired door, so that a lockdown here needs no vault that opens.
"""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from facegate import site_time
from facegate.access import commands
from facegate.access.rules import MAX_HOLD_SECONDS
from facegate.daemon.client import DoorClient, DoorError, DoorUnavailable
from facegate.daemon.ipc.control_messages import Check, Status
from facegate.errors import FacegateError
from facegate.fleet import FleetError
from facegate.fleet.door.obey import obey
from facegate.fleet.hub import commands as hub
from facegate.fleet.hub.lockdowns import StandingOrders
from facegate.fleet.hub.registry import Registry
from facegate.fleet.protocol.commands import Answer
from facegate.fleet.protocol.log_sync import printable
from facegate.fleet.protocol.stored import PairedDoor
from facegate.operations.operation import operation, roster_at
from facegate.operations.roles import MANAGER, OWNER, RECEPTION, VIEWER
from facegate.operations.site_doors import find_door, site_doors
from facegate.records import Roster
from facegate.records.hours.visit import OWN_DOOR
from facegate.records.versions import require_current
from facegate.text import count
from facegate.vault import VaultError

_Doors = Mapping[str, PairedDoor | None]  # By ID. None is this machine's own.


class Confirmation(Struct, frozen=True):
    """Whether one door has confirmed a command: with its `state` if so, and else with why not."""

    id: str
    name: str
    confirmed: bool
    state: Status | None = None
    cause: str = ""
    remedy: str = ""
    answered: bool = True

    @property
    def problem(self) -> str:
        return str(FacegateError(self.cause, self.remedy))

    def require(self) -> Status:
        """For a command to a single door: raise unless it has confirmed."""
        if self.state is None:
            who = "" if self.id == OWN_DOOR else f"{self.name} has not confirmed: "
            raise (DoorError if self.answered else DoorUnavailable)(who + self.cause, self.remedy)
        return self.state


class _Silence(NamedTuple):
    """What it means for a request that a door has not answered it."""

    effect: str
    remedy: str = "check its state, and try again"


_EXPIRED = _Silence("The command has expired, and will not be carried out later")
_STANDING = _Silence(
    "It locks down as soon as it hears from the hub", "until then, secure it by hand"
)
_STILL_LOCKED = _Silence("If it is locked down, it stays so", "release it when it is back")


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


@operation("door.lock", RECEPTION, says="not held unlocked", locked=False)
def lock(state: Path, door: str = OWN_DOOR, *, actor: str) -> Confirmation:
    """End a hold-open, or the opening hours that are under way. Members still come in."""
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
    with roster_at(state) as roster:
        chosen, silence = _choose(roster, doors), _STANDING
        try:
            with roster.vault.urgently(), roster.vault.transaction():
                chosen = _choose(roster, doors)
                for door in filter(None, chosen.values()):
                    StandingOrders(roster).put(door.id, order)
                _audit(roster, chosen, command)
        except VaultError as error:  # The doors that are online can still be told.
            effect = f"The hub could not keep the order for it ({error.cause})"
            silence = _Silence(effect, error.remedy)
        return _deliver(roster, chosen, lambda _: command, silence)


@operation("door.release", MANAGER, says="released", locked=False)
def release(
    state: Path, doors: Sequence[str] | None = (OWN_DOOR,), *, actor: str, seen: str | None = None
) -> list[Confirmation]:
    """End a lockdown.

    It withdraws the hub's orders and lifts the lockdowns that are known here, but no later one.
    """

    def command(door: str) -> commands.Release:
        return commands.Release(known.get(door, ()), actor=actor)

    if _only_here(doors):
        lockdowns = DoorClient(state).status().lockdowns
        known = {OWN_DOOR: tuple(sorted(lockdowns))} if lockdowns else {}
        require_current(seen, known, "the lockdown")
        return [_command(state, OWN_DOOR, command(OWN_DOOR))]
    with roster_at(state) as roster:
        with roster.vault.urgently(), roster.vault.transaction():
            chosen = _choose(roster, doors)
            require_current(seen, known := known_lockdowns(roster, doors), "the lockdown")
            for door in chosen:
                StandingOrders(roster).withdraw(door)
            _audit(roster, chosen, commands.Release(actor=actor))
        return _deliver(roster, chosen, command, _STILL_LOCKED)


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


def send(roster: Roster, doors: Sequence[str], command: commands.Command) -> list[Confirmation]:
    """For other operations: send a command to some doors of a hub, and log it."""
    with roster.vault.urgently(), roster.vault.transaction():
        chosen = _choose(roster, doors)
        if isinstance(command, commands.Unlock | commands.HoldOpen):
            for door in filter(None, chosen.values()):
                _require_openable(roster, door)
        _audit(roster, chosen, command)
    return _deliver(roster, chosen, lambda _: command, _EXPIRED)


def require_all(results: Sequence[Confirmation], otherwise: str) -> None:
    """Raise unless every door has confirmed, so that nobody takes some doors for all."""
    if missing := [each for each in results if not each.confirmed]:
        causes = "; ".join(f"{each.name}: {each.cause}" for each in missing)
        remedies = "; ".join(dict.fromkeys(each.remedy for each in missing if each.remedy))
        confirmed = f"{len(results) - len(missing)} of {count(len(results), 'door')} confirmed"
        raise DoorUnavailable(f"{confirmed} ({causes}), so {otherwise}", remedies)


def known_lockdowns(roster: Roster, doors: Sequence[str] | None) -> dict[str, tuple[str, ...]]:
    """The IDs of the lockdowns ordered or reported, by door: what `release` must have seen."""
    orders, known = StandingOrders(roster).all(), {}
    for door_id, door in _choose(roster, doors).items():
        ids = {orders[door_id].id} if door_id in orders else set()
        if state := door.health.state if door else DoorClient(roster.state).status_if_running():
            ids.update(state.lockdowns)
        if ids:
            known[door_id] = tuple(sorted(ids))
    return known


def _only_here(doors: Sequence[str] | None) -> bool:
    return doors is not None and list(doors) == [OWN_DOOR]


def _choose(roster: Roster, names: Sequence[str] | None) -> _Doors:
    """The doors with these names or IDs, or all for None."""
    if _only_here(names):
        return {OWN_DOOR: None}
    _ = Registry(roster).state  # Only a hub has other doors.
    doors = site_doors(roster)
    if names is None:
        here = DoorClient(roster.state).present()  # Though it admit nobody, it may be held open.
        return dict.fromkeys([OWN_DOOR] * here) | {door.id: door.paired for door in doors}
    found = (None if name == OWN_DOOR else find_door(doors, name).paired for name in names)
    return {door.id if door else OWN_DOOR: door for door in found}


def _require_openable(roster: Roster, door: PairedDoor) -> None:
    if door.cloned:
        raise FleetError(
            f"two machines answer as {door.name}, so the wrong one might open",
            "run `facegate fleet join --again` on each, and pair them under different names",
        )
    if (order := StandingOrders(roster).all().get(door.id)) and order.id != door.health.obeyed:
        raise FleetError(f"{door.name} has been ordered to lock down", "release it first")


def _command(state: Path, door: str, command: commands.Command) -> Confirmation:
    if door == OWN_DOOR:
        return _confirmation(None, command, _obey(state, command))
    with roster_at(state) as roster:
        return send(roster, [door], command)[0]


def _question(state: Path, door: str, question: commands.Question) -> Answer:
    if door == OWN_DOOR:
        return obey(state, question)
    with roster_at(state) as roster:
        [(door_id, paired)] = (chosen := _choose(roster, [door])).items()
    answer = _answers(state, chosen, lambda _: question, _Silence("It may be offline"))[door_id]
    if answer.refusal:
        _confirmation(paired, question, answer).require()
    return answer


def _deliver(
    roster: Roster, doors: _Doors, command: Callable[[str], commands.Command], silence: _Silence
) -> list[Confirmation]:
    """Send each door its command, and log those that fail. The caller hears even if that fails."""
    answers = _answers(roster.state, doors, command, silence)
    results = [_confirmation(door, command(key), answers[key]) for key, door in doors.items()]
    if failed := [each for each in results if not each.confirmed]:
        with suppress(FacegateError), roster.vault.urgently(), roster.vault.transaction():
            for each in failed:
                sent = command(each.id)
                roster.vault.audit(
                    "command_unconfirmed",
                    actor=sent.actor,
                    door=each.name,
                    command=sent.name,
                    problem=each.cause,
                )
    return results


def _answers(
    state: Path, doors: _Doors, request: Callable[[str], commands.Request], silence: _Silence
) -> dict[str, Answer]:
    """Every door's answer, by ID. For a door that gives none, a refusal says why."""
    able = {key: request(key) for key, door in doors.items() if door and door.takes_commands}
    answers, failure = {}, FacegateError("it has not answered", silence.remedy)
    with ThreadPoolExecutor(1) as pool:  # A stuck daemon here must not delay the other doors.
        own = pool.submit(_obey, state, request(OWN_DOOR)) if OWN_DOOR in doors else None
        try:
            for key, answer in hub.send(state, able):
                answers[key] = answer
        except FacegateError as error:
            failure = error
    for key, door in doors.items():
        if own and not door:
            answers[key] = own.result()
        elif key not in able:
            cause = "it runs a release that takes no commands from a hub"
            answers[key] = Answer(refusal=(cause, "do that at the door itself, and upgrade it"))
        elif door and door.cloned:
            cause = "two machines answer as this door, so neither can confirm"
            answers[key] = Answer(refusal=(cause, "check both, and pair each again"))
        elif key not in answers:
            cause = f"{failure.cause}. {silence.effect}"
            answers[key] = Answer.of(DoorUnavailable(cause, failure.remedy))
    return answers


def _obey(state: Path, request: commands.Request) -> Answer:
    try:
        return obey(state, request)
    except FacegateError as error:
        return Answer.of(error)


def _confirmation(door: PairedDoor | None, asked: commands.Request, answer: Answer) -> Confirmation:
    names = (door.id, door.name) if door else (OWN_DOOR, OWN_DOOR)
    state, refusal = answer.state, answer.refusal
    if state and isinstance(asked, commands.LockDown) and (gap := _gap_in_lockdown(state)):
        refusal = gap, "check it by hand"
    if state and not refusal:
        return Confirmation(*names, True, state)
    cause, remedy = map(printable, refusal or ("its answer was empty", "upgrade it"))
    return Confirmation(*names, False, None, cause, remedy, not answer.unavailable)


def _gap_in_lockdown(state: Status) -> str | None:
    if state.shadow:
        return "it is in shadow mode, so it controls no lock"
    if not state.lockdown:
        return "the lockdown has been lifted at the door"
    if state.unlocked:
        return "it is locked down, but its fire input or exit button has it unlocked"
    return None


def _audit(roster: Roster, doors: _Doors, command: commands.Command) -> None:
    for door in filter(None, doors.values()):  # The hub's own door logs what it does here already.
        roster.vault.audit(
            "command_sent", actor=command.actor, door=door.name, command=command.name
        )
