"""How operations reach a hub's doors: choosing them, logging, and hearing from each."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from facegate import site_time
from facegate.access import commands
from facegate.access.commands import OWN_DOOR
from facegate.daemon.client import DoorClient, DoorUnavailable
from facegate.daemon.ipc.answers import Answer, Confirmation
from facegate.errors import FacegateError
from facegate.fleet import FleetError
from facegate.fleet.door.obey import obey
from facegate.fleet.hub import commands as hub
from facegate.fleet.hub.registry import MISSED_LOCKS, Registry, StandingOrders
from facegate.fleet.hub.status import all_doors, known_lockdowns, own_grants
from facegate.fleet.protocol.stored import PairedDoor
from facegate.operations.site_doors import SiteDoor, find_door
from facegate.records import Roster
from facegate.records.versions import require_current
from facegate.vault import VaultError

_Doors = Mapping[str, PairedDoor | None]  # By ID. None is this machine's own.


class _Silence(NamedTuple):
    """What it means for a request that a door has not answered it."""

    effect: str
    remedy: str = "check its state, and try again"


_FOR_OUTDATED = (commands.Lock, commands.LockDown, commands.Release)
_EXPIRED = _Silence("The command has expired, and will not be carried out later")
_STANDING = _Silence(
    "It locks down as soon as it hears from the hub", "until then, secure it by hand"
)
_LOCKS_LATER = _Silence("It locks as soon as it hears from the hub", _STANDING.remedy)
_STILL_LOCKED = _Silence("If it is locked down, it stays so", "release it when it is back")


def send(roster: Roster, doors: Sequence[str], command: commands.Command) -> list[Confirmation]:
    """Send a command to some doors. Unless it is a lock, it expires at any that is silent."""
    with roster.vault.urgently(), roster.vault.transaction():
        chosen = _choose(roster, doors)
        if command.opens:
            for door in filter(None, chosen.values()):
                _require_openable(roster, door)
        _audit(roster, chosen, command)
    silence = _LOCKS_LATER if isinstance(command, commands.Lock) else _EXPIRED
    return _deliver(roster, chosen, lambda _: command, silence)


def lock_down(
    roster: Roster, doors: Sequence[str] | None, command: commands.LockDown
) -> list[Confirmation]:
    """Lock these doors down, or all for None. The order stands for any that does not answer."""
    chosen, silence = _choose(roster, doors), _STANDING
    try:
        with roster.vault.urgently(), roster.vault.transaction():
            chosen = _choose(roster, doors)
            for door in filter(None, chosen.values()):
                StandingOrders(roster).put(door.id, command.order)
            _audit(roster, chosen, command)
    except VaultError as error:  # The doors that are online can still be told.
        silence = _Silence(f"The hub could not keep the order for it ({error.cause})", error.remedy)
    return _deliver(roster, chosen, lambda _: command, silence)


def release(
    roster: Roster, doors: Sequence[str] | None, actor: str, seen: str | None
) -> list[Confirmation]:
    """Withdraw the hub's orders, and lift the lockdowns that it knows of, but no later one."""

    def command(door: str) -> commands.Release:
        return commands.Release(known.get(door, ()), actor=actor)

    with roster.vault.urgently(), roster.vault.transaction():
        chosen = _choose(roster, doors)
        known = known_lockdowns(door for door in all_doors(roster) if door.id in chosen)
        require_current(seen, known, "the lockdown")
        for door in chosen:
            StandingOrders(roster).withdraw(door)
        _audit(roster, chosen, command(OWN_DOOR))
    return _deliver(roster, chosen, command, _STILL_LOCKED)


def ask(roster: Roster, door: str, question: commands.Question) -> Answer:
    """Ask one door a question, and raise unless it answers."""
    [(key, paired)] = (chosen := _choose(roster, [door])).items()
    answer = _answers(roster, chosen, lambda _: question, _Silence("It may be offline"))[key]
    if answer.refusal:
        Confirmation.of(key, paired.name if paired else key, question, answer).require()
    return answer


def _choose(roster: Roster, names: Sequence[str] | None) -> _Doors:
    """The doors with these names or IDs, or all for None."""
    _ = Registry(roster).state  # Only a hub has other doors.
    doors = [SiteDoor(door.id, door.name, door.grants, door) for door in Registry(roster).paired()]
    # The hub's own door may be held open even if it admits nobody.
    if own_grants(roster) or DoorClient(roster.state).present() or not doors:
        doors.insert(0, SiteDoor(OWN_DOOR, OWN_DOOR, {}, None))
    if names is not None:
        doors = [find_door(doors, name) for name in names]
    return {door.id: door.paired for door in doors}


def _require_openable(roster: Roster, door: PairedDoor) -> None:
    if door.cloned:
        raise FleetError(
            f"two machines answer as {door.name}, so the wrong one might open",
            "run `facegate fleet join --again` on each, and pair them under different names",
        )
    if (order := StandingOrders(roster).all().get(door.id)) and order.id != door.health.obeyed:
        raise FleetError(f"{door.name} has been ordered to lock down", "release it first")


def _deliver(
    roster: Roster, doors: _Doors, command: Callable[[str], commands.Command], silence: _Silence
) -> list[Confirmation]:
    """Send each door its command, and log those that fail. The caller hears even if that fails."""
    answers = _answers(roster, doors, command, silence)
    results = [
        Confirmation.of(key, door.name if door else key, command(key), answers[key])
        for key, door in doors.items()
    ]
    if failed := [each for each in results if not each.confirmed]:
        with suppress(FacegateError), roster.vault.urgently(), roster.vault.transaction():
            for each in failed:
                sent = command(each.id)
                if isinstance(sent, commands.Lock) and doors[each.id] and not each.answered:
                    MISSED_LOCKS(roster).put(each.id, commands.LockdownOrder(actor=sent.actor))
                if not each.answered and (door := Registry(roster).get(each.id)):
                    Registry(roster).put(replace(door, missed=site_time.now()))
                roster.vault.audit(
                    "command_unconfirmed",
                    actor=sent.actor,
                    door=each.name,
                    command=sent.name,
                    problem=each.cause,
                )
    return results


def _answers(
    roster: Roster, doors: _Doors, request: Callable[[str], commands.Request], silence: _Silence
) -> dict[str, Answer]:
    """Every door's answer, by ID. For a door that gives none, a refusal says why."""
    asked = {key: (door, request(key)) for key, door in doors.items() if door}
    able = {
        key: each
        for key, (door, each) in asked.items()
        if not door.outdated or isinstance(each, _FOR_OUTDATED)
    }
    answers, failure = {}, FacegateError("it has not answered", silence.remedy)
    with ThreadPoolExecutor(1) as pool:  # A stuck daemon here must not delay the other doors.
        own = pool.submit(obey, roster, request(OWN_DOOR)) if OWN_DOOR in doors else None
        try:
            for key, answer in hub.send(roster.state, able):
                answers[key] = answer
        except FacegateError as error:
            failure = error
    for key, door in doors.items():
        if own and not door:
            try:
                answers[key] = own.result()
            except FacegateError as error:
                answers[key] = Answer.of(error)
        elif key not in able:
            cause = "it is outdated, and takes only removals and lockdowns"
            answers[key] = Answer(refusal=(cause, "do that at the door itself, and upgrade it"))
        elif door and door.cloned:
            cause = "two machines answer as this door, so neither can confirm"
            answers[key] = Answer(refusal=(cause, "check both, and pair each again"))
        elif key not in answers:
            cause = f"{failure.cause}. {silence.effect}"
            old = "it is outdated, so do that at the door itself, and upgrade it"
            remedy = old if door and door.outdated else failure.remedy
            answers[key] = Answer.of(DoorUnavailable(cause, remedy))
    return answers


def _audit(roster: Roster, doors: _Doors, command: commands.Command) -> None:
    for door in filter(None, doors.values()):  # The hub's own door logs what it does here already.
        roster.vault.audit(
            "command_sent", actor=command.actor, door=door.name, command=command.name
        )
