"""Operations by which a hub controls its doors: lockdown, release, unlock, hold-open and lock.

`doors` are names or IDs, and `here` is the hub's own door. Each operation returns what every door
did. A door that refuses or is silent is not an error, since the others may have obeyed.
"""

import secrets
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct

from facegate.daemon.client import DoorClient, DoorError, DoorUnavailable
from facegate.errors import FacegateError
from facegate.fleet import FleetError
from facegate.fleet.door.lockdown import lock_down
from facegate.fleet.hub import command_socket
from facegate.fleet.hub.lockdowns import StandingOrders
from facegate.fleet.hub.registry import Registry
from facegate.fleet.protocol import commands as c
from facegate.fleet.protocol.door_state import DoorState, LockdownOrder
from facegate.fleet.protocol.log_sync import printable
from facegate.operations import door as own_door
from facegate.operations.operation import operation
from facegate.operations.site_doors import SiteDoor, find_door, site_doors
from facegate.records import Roster
from facegate.records.hours.visit import OWN_DOOR
from facegate.records.versions import require_current
from facegate.vault import VaultError


class Confirmation(Struct, frozen=True):
    """Whether one door has confirmed a command: with its `state` if so, and else with why not."""

    id: str
    name: str
    confirmed: bool
    state: DoorState | None = None
    cause: str = ""
    remedy: str = ""
    answered: bool = True

    @property
    def problem(self) -> str:
        return str(FacegateError(self.cause, self.remedy))

    def require(self) -> DoorState:
        """For a command to a single door: raise unless it has confirmed."""
        if self.state is None:
            kind = DoorError if self.answered else DoorUnavailable
            raise kind(f"{self.name} has not confirmed: {self.cause}", self.remedy)
        return self.state


class _Silence(NamedTuple):
    """What it means for a command that a door has not answered it."""

    effect: str
    remedy: str = "check its state, and try again"


_EXPIRED = _Silence("The command has expired, and will not be carried out later")
_STANDING = _Silence(
    "It locks down as soon as it hears from the hub", "until then, secure it by hand"
)
_STILL_LOCKED = _Silence("If it is locked down, it stays so", "release it when it is back")


@operation("fleet.lockdown", locked=False)
def lockdown(roster: Roster, doors: Sequence[str] | None, *, actor: str) -> list[Confirmation]:
    """Lock these doors down, or all for None. The order stands for any that is offline."""
    order = LockdownOrder(secrets.token_hex(8), actor, whole_site=doors is None)
    chosen, silence = choose(roster, doors), _STANDING
    try:
        with roster.vault.urgently(), roster.vault.transaction():
            chosen = choose(roster, doors)
            for door in chosen:
                if door.paired:
                    StandingOrders(roster).put(door.id, order)
            _audit(roster, "lockdown", chosen, actor)
    except VaultError as error:  # The doors that are online can still be told.
        silence = _Silence(f"The hub could not keep the order for it ({error.cause})", error.remedy)
    actions = {door.id: c.LockDown(order) for door in chosen}
    results = _send(roster, chosen, actions, actor, silence)
    return _finish(roster, "lockdown", [_checked_lockdown(each) for each in results], actor)


@operation("fleet.release", locked=False)
def release(
    roster: Roster, doors: Sequence[str] | None, *, actor: str, seen: str | None = None
) -> list[Confirmation]:
    """Withdraw the hub's orders, and lift the lockdowns that it knows of, but no later one."""
    with roster.vault.urgently(), roster.vault.transaction():
        chosen = choose(roster, doors)
        known = known_lockdowns(roster, doors)
        require_current(seen, known, "the lockdown")
        for door in chosen:
            StandingOrders(roster).withdraw(door.id)
        _audit(roster, "release", chosen, actor)
    actions = {door.id: c.Release(known.get(door.id, ())) for door in chosen}
    return _finish(roster, "release", _send(roster, chosen, actions, actor, _STILL_LOCKED), actor)


@operation("fleet.unlock", locked=False)
def unlock(roster: Roster, door: str, *, actor: str) -> Confirmation:
    return command(roster, door, "unlock", c.RemoteUnlock(), actor)


@operation("fleet.hold_open", locked=False)
def hold_open(roster: Roster, door: str, seconds: float, *, actor: str) -> Confirmation:
    own_door.check_hold(seconds)
    return command(roster, door, "hold_open", c.RemoteHoldOpen(seconds), actor)


@operation("fleet.lock", locked=False)
def lock(roster: Roster, door: str, *, actor: str) -> Confirmation:
    """End a hold-open, or the opening hours that are under way."""
    return command(roster, door, "lock", c.RemoteLock(), actor)


def command(roster: Roster, door: str, name: str, action: c.Action, actor: str) -> Confirmation:
    """For operations: send one door an action, and log it under `name`."""
    with roster.vault.urgently(), roster.vault.transaction():
        [chosen] = choose(roster, [door])
        if isinstance(action, c.RemoteUnlock | c.RemoteHoldOpen):
            _require_openable(roster, chosen)
        _audit(roster, name, [chosen], actor)
    results = _send(roster, [chosen], {chosen.id: action}, actor, _EXPIRED)
    return _finish(roster, name, results, actor)[0]


def choose(roster: Roster, names: Sequence[str] | None) -> list[SiteDoor]:
    """The doors with these names or IDs, or all for None."""
    _ = Registry(roster).state  # Only a hub has doors to control.
    doors = site_doors(roster)
    if all(door.paired for door in doors) and DoorClient(roster.state).present():
        doors.insert(0, SiteDoor(OWN_DOOR, OWN_DOOR, (), {}, None))  # Opening hours may open it.
    if names is None:
        return doors
    return list({door.id: door for door in (find_door(doors, name) for name in names)}.values())


def known_lockdowns(roster: Roster, doors: Sequence[str] | None) -> dict[str, tuple[str, ...]]:
    """The IDs of the lockdowns ordered or reported, by door: what `release` must have seen."""
    orders, known = StandingOrders(roster).all(), {}
    for door in choose(roster, doors):
        ids = {orders[door.id].id} if door.id in orders else set()
        if door.paired is None:
            with suppress(DoorError):
                ids.update(DoorClient(roster.state).status().lockdowns)
        elif state := door.paired.health.state:
            ids.update(state.lockdowns)
        if ids:
            known[door.id] = tuple(sorted(ids))
    return known


def _require_openable(roster: Roster, door: SiteDoor) -> None:
    if door.paired and door.paired.cloned:
        raise FleetError(
            f"two machines answer as {door.name}, so the wrong one might open",
            "run `facegate fleet join --again` on each, and pair them under different names",
        )
    order = StandingOrders(roster).all().get(door.id)
    if order and door.paired and order.id != door.paired.health.obeyed:
        raise FleetError(f"{door.name} has been ordered to lock down", "release it first")


def _send(
    roster: Roster,
    doors: Sequence[SiteDoor],
    actions: Mapping[str, c.Action],
    actor: str,
    silence: _Silence,
) -> list[Confirmation]:
    with ThreadPoolExecutor(1) as pool:  # A stuck daemon here must not delay the other doors.
        own = (
            pool.submit(_obey_here, roster, actions[OWN_DOOR], actor)
            if OWN_DOOR in actions
            else None
        )
        able = {
            door.id: actions[door.id]
            for door in doors
            if door.paired and door.paired.takes_commands
        }
        answers: dict[str, c.Answer] = {}
        failure = None
        try:
            for door_id, answer in command_socket.send(roster.state, able, actor) if able else ():
                answers[door_id] = answer
        except FacegateError as error:
            failure = error
        if own:
            answers[OWN_DOOR] = own.result()
    return [_confirmation(door, answers.get(door.id), failure, silence) for door in doors]


def _obey_here(roster: Roster, action: c.Action, actor: str) -> c.Answer:
    daemon = DoorClient(roster.state)
    try:
        match action:
            case c.RemoteUnlock():
                status = daemon.unlock(actor)
            case c.RemoteHoldOpen():
                status = daemon.hold_open(action.seconds, actor)
            case c.RemoteLock():
                status = daemon.end_hold(actor)
            case c.LockDown():
                status = lock_down(roster, actor, action.order.id)
            case c.Release():
                status = daemon.release(actor, action.lockdowns)
            case _:
                raise FleetError("that command is only for a paired door")
    except FacegateError as error:
        return c.Answer(b"", refusal=(error.cause, error.remedy))
    return c.Answer(b"", DoorState.of(status))


def _confirmation(
    door: SiteDoor, answer: c.Answer | None, failure: FacegateError | None, silence: _Silence
) -> Confirmation:
    if door.paired and not door.paired.takes_commands:
        cause = "it runs release 0.1.0, which takes no commands from a hub"
        remedy = "use `facegate door` or the console on that door, and upgrade it"
    elif door.paired and door.paired.cloned:
        cause = "two machines answer as this door, so neither can confirm"
        remedy = "check both, and pair each again"
    elif answer and answer.state:
        return Confirmation(door.id, door.name, True, answer.state)
    elif answer and answer.refusal:
        cause, remedy = map(printable, answer.refusal)
    elif failure:
        cause, remedy = f"{failure.cause}. {silence.effect}", failure.remedy
    else:
        cause, remedy = f"it has not answered. {silence.effect}", silence.remedy
    answered = answer is not None or not (door.paired and door.paired.takes_commands)
    return Confirmation(door.id, door.name, False, None, cause, remedy, answered)


def _checked_lockdown(result: Confirmation) -> Confirmation:
    if result.state and result.state.shadow:
        cause = "it is in shadow mode, so it controls no lock"
    elif result.state and not result.state.lockdowns:
        cause = "the lockdown has been lifted at the door"
    elif result.state and result.state.unlocked:
        cause = "it is locked down, but its fire input or exit button has it unlocked"
    else:
        return result
    return Confirmation(result.id, result.name, False, None, cause, "check it by hand")


def _audit(roster: Roster, name: str, doors: Sequence[SiteDoor], actor: str) -> None:
    for door in doors:
        if door.paired:  # The hub's own door logs what it does here already.
            roster.vault.audit("command_sent", actor=actor, door=door.name, command=name)


def _finish(
    roster: Roster, name: str, results: list[Confirmation], actor: str
) -> list[Confirmation]:
    """Log the doors that have not confirmed. The caller hears of them even if that fails."""
    if failed := [each for each in results if not each.confirmed]:
        with suppress(FacegateError), roster.vault.urgently(), roster.vault.transaction():
            for each in failed:
                roster.vault.audit(
                    "command_unconfirmed",
                    actor=actor,
                    door=each.name,
                    command=name,
                    problem=each.cause,
                )
    return results
