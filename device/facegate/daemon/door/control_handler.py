"""Answers the control socket. This runs on the clients' threads, so it may wait."""

import math
import time
from itertools import count
from typing import TYPE_CHECKING

from facegate.access import commands
from facegate.access import messages as ev
from facegate.access.prompts import guidance
from facegate.access.reasons import FAILURES, Alarm, Denial, explain
from facegate.daemon.door.controller import read_clock
from facegate.daemon.door.hold_keeper import HoldKeeper
from facegate.daemon.ipc import control_messages as m
from facegate.daemon.ipc.framing import DoorError, expired
from facegate.daemon.ipc.server import Replies
from facegate.errors import FacegateError
from facegate.hardware.events import CardRead
from facegate.records.door.door_store import CLEARED, DoorStore

if TYPE_CHECKING:
    from facegate.daemon.door.process import DoorProcess

_QUICK_BEAT = 0.1  # So that a check which its caller has left ends at once.
_NOT_SAVED = commands.Unlock | commands.Enrol | commands.StopEnrol | commands.TrustClock
_CAUSES: dict[str | None, str] = {
    Denial.CAMERA_FAULT: Alarm.CAMERA,
    Denial.BUNDLE_REFUSED: Alarm.BUNDLE,
}


class ControlHandler:
    """Answers requests on a running door's control socket."""

    def __init__(self, door: "DoorProcess", store: DoorStore, holds: HoldKeeper) -> None:
        self._door = door
        self._store = store
        self._holds = holds
        self._tickets = count(1)

    def handle(self, request: m.DoorRequest) -> Replies:
        match request:
            case m.Follow():
                yield from self._follow()
            case commands.ReadCard():
                yield from self._read_card(request.seconds)
            case m.CheckPerson():
                yield from self._check(request)
            case commands.GetStatus():
                yield self._door.status()
            case m.Order(command, expires):
                self._carry_out(command, expires)
                try:
                    yield m.Beat()
                finally:  # Even if the caller has gone.
                    if not isinstance(command, _NOT_SAVED):
                        self._save(command)
                status = self._door.status()
                if refusal := _refusal(command, status):
                    raise DoorError(*refusal)
                yield status

    def _carry_out(self, command: commands.Command, expires: float) -> None:
        if isinstance(command, commands.TrustClock):
            if time.monotonic() > expires:
                raise expired()
            self._door.clock.set(time.time() if command.now is None else command.now)
            self._door.submit(read_clock(self._door.clock, command.actor))
            return
        if command.opens and not self._door.status().has_relay:
            raise DoorError("this door has no relay", "add [relay] to its door.toml")
        self._door.submit(command, expires)
        if isinstance(command, commands.HoldOpen) and (
            fault := self._door.status().faults.get(Alarm.RELAY)
        ):
            self._door.submit(commands.Lock())  # What is reported as failed must not open later.
            self._save(command)
            raise DoorError(*fault)

    def _save(self, command: commands.Command) -> None:
        try:
            if isinstance(command, commands.ClearLockout):
                self._store.save_lockouts({command.person: CLEARED})
            else:
                self._holds.save()
        except FacegateError as error:
            cause = f"that is done, but a restart would undo it: {error.cause}"
            raise DoorError(cause, error.remedy) from None

    def _follow(self) -> Replies:
        with self._door.news.listen(1.0) as news:
            yield m.Beat()
            for item in news:
                if item is None or isinstance(item, m.Event):
                    yield item or m.Beat()

    def _read_card(self, seconds: float) -> Replies:
        if not self._door.status().has_reader:
            raise DoorError("this door has no reader", "type the number, or add one to door.toml")
        deadline = time.monotonic() + seconds
        with self._door.news.listen(0.25) as news:
            self._door.submit(ev.AwaitCard(True))
            try:
                for item in news:
                    if isinstance(item, CardRead):
                        yield m.CardNumber(item.card)
                        return
                    if time.monotonic() >= deadline:
                        alarms = self._door.status().alarms
                        problem = alarms.get(Alarm.READER, "hold it to the reader")
                        raise DoorError(f"no card was presented in {seconds:g} seconds", problem)
                    yield m.Beat()
            finally:
                self._door.submit(ev.AwaitCard(False))

    def _check(self, request: m.CheckPerson) -> Replies:
        if self._door.config.shadow and not request.staged:
            raise DoorError("the door is in shadow mode, which vouches for nobody", "end the trial")
        ticket = next(self._tickets)
        check = ev.VerifyRequest(ticket, request.person, request.actor, request.seconds)
        with self._door.news.listen(_QUICK_BEAT) as news:
            self._door.submit(check)
            try:
                for item in news:
                    if isinstance(item, ev.Decided) and item.ticket == ticket:
                        yield self._outcome(item)
                        return
                    if isinstance(item, ev.Prompt) and item.ticket == ticket:
                        yield m.Progress(guidance(item.prompt))
                    else:  # Only a write shows that the caller has gone, however busy the door.
                        yield m.Beat()
            except GeneratorExit:
                self._door.submit(ev.CancelVerify(ticket))
                raise

    def _outcome(self, decided: ev.Decided) -> m.Outcome:
        if (reason := decided.reason) is None:
            return m.Outcome(True, True, None, "verified")
        message = explain(reason)
        if cause := self._door.status().alarms.get(_CAUSES.get(reason, "")):
            message = cause
        retry_after = decided.wait if 0 < decided.wait < math.inf else None
        return m.Outcome(False, reason in FAILURES, reason, message, retry_after)


def _refusal(command: commands.Command, status: m.Status) -> tuple[str, str] | None:
    """The cause and remedy, if the door's state after a command shows that it had no effect."""
    faults = status.faults
    if status.lockdown and (command.opens or isinstance(command, commands.Enrol)):
        return "the door is locked down", "release it first"
    if command.opens and Alarm.RELAY in faults:
        return faults[Alarm.RELAY]
    match command:
        case commands.HoldOpen() if status.hold is None:
            if fault := faults.get(Alarm.FIRE) or faults.get(Alarm.CLOCK):
                return f"the door cannot be held open: {fault[0]}", fault[1]
            return "the hold-open has ended already", "check the door's status"
        case commands.Release() if status.lockdown:
            cause = "it has been locked down again meanwhile, and stays so"
            return cause, "find out why, and then release it again"
        case commands.Enrol() if not status.enrolment or status.enrolment[0] != command.invitation:
            busy = "someone else is using the door", "try again in a moment"
            return faults.get(Alarm.CAMERA) or faults.get(Alarm.BUNDLE) or busy
    return None
