"""Answers the control socket. This runs on the clients' threads, so it may wait."""

import math
import secrets
import threading
import time
from collections.abc import Callable
from itertools import count
from typing import Protocol

from msgspec.structs import replace

from facegate.access import messages as ev
from facegate.access.prompts import guidance
from facegate.access.reasons import FAILURES, Alarm, Denial, explain
from facegate.daemon.config import Authority
from facegate.daemon.door.controller import Notification, read_clock
from facegate.daemon.ipc import control_messages as m
from facegate.daemon.ipc.broadcast import Broadcast
from facegate.daemon.ipc.framing import DoorError, expired
from facegate.daemon.ipc.server import Replies
from facegate.errors import FacegateError
from facegate.hardware.clock import Clock
from facegate.hardware.events import CardRead
from facegate.records.door.door_store import DoorStore

_QUICK_BEAT = 0.1  # So that a check which its caller has left ends at once.
_MAX_LOCKDOWNS = 16
_CAUSES: dict[str | None, str] = {
    Denial.CAMERA_FAULT: Alarm.CAMERA,
    Denial.BUNDLE_REFUSED: Alarm.BUNDLE,
}


class Submit(Protocol):
    def __call__(self, incoming: ev.Input, expires: float = ...) -> None: ...


class ControlHandler:
    """Answers requests on the door's control socket."""

    def __init__(
        self,
        store: DoorStore,
        authority: Authority,
        clock: Clock,
        news: Broadcast[Notification],
        submit: Submit,
        status: Callable[[], m.Status],
        save_hold: Callable[[], None],
    ) -> None:
        self._store = store
        self._authority = authority
        self._clock = clock
        self._news = news
        self._submit = submit
        self._door_status = status
        self._save_hold = save_hold
        self._tickets = count(1)
        self._saving = threading.Lock()
        self._changing_lockdown = threading.Lock()
        self._lockdowns: tuple[str, ...] = (secrets.token_hex(8),) * status().lockdown

    def handle(self, request: m.DoorRequest) -> Replies:
        match request:
            case m.Follow():
                yield from self._follow()
            case m.ReadCard():
                yield from self._read_card(request.seconds)
            case m.CheckPerson():
                yield from self._check(request)
            case m.Open():
                yield self._unlock(request)
            case m.SetLockdown():
                self._set_lockdown(request)
                yield from self._saved()
                yield self._status()
            case m.HoldOpenCommand():
                yield from self._hold_open(request)
            case m.EndHoldCommand():
                yield from self._carry_out(ev.EndHold(request.actor), request)
                yield self._status()
            case m.EnrolmentCommand():
                yield self._start_enrolment(request)
            case m.TrustClock():
                if time.monotonic() > request.expires:
                    raise expired()
                self._clock.set(time.time() if request.now is None else request.now)
                self._submit(read_clock(self._clock, request.actor))
                yield self._status()
            case m.GetStatus():
                yield self._status()

    def _status(self) -> m.Status:
        with self._changing_lockdown:
            return replace(self._door_status(), lockdowns=self._lockdowns)

    def _set_lockdown(self, request: m.SetLockdown) -> None:
        with self._changing_lockdown:
            ids: tuple[str, ...] = ()
            if request.on:
                ids = (*self._lockdowns, *(request.ids or [secrets.token_hex(8)]))
            elif request.ids is not None and set(self._lockdowns) - set(request.ids):
                raise DoorError(
                    "it has been locked down again meanwhile, and stays so",
                    "find out why, and then release it again",
                )
            self._submit(ev.Lockdown(request.on, request.actor), request.expires)
            self._lockdowns = tuple(dict.fromkeys(ids))[-_MAX_LOCKDOWNS:]

    def _unlock(self, request: m.Open) -> m.Status:
        self._require_relay()
        self._submit(ev.OperatorUnlock(request.actor), request.expires)
        return self._unlocked_status()

    def _hold_open(self, request: m.HoldOpenCommand) -> Replies:
        self._require_relay()
        yield from self._carry_out(ev.Hold(request.seconds, request.actor), request)
        if problem := self._status().faults.get(Alarm.RELAY):
            self._submit(ev.EndHold("door"))  # What is reported as failed must not open later.
            self._save()
            raise DoorError(*problem)
        status = self._unlocked_status()
        if status.hold is None:
            if problem := status.faults.get(Alarm.FIRE) or status.faults.get(Alarm.CLOCK):
                raise DoorError(f"the door cannot be held open: {problem[0]}", problem[1])
            raise DoorError("the hold-open has ended already", "check the door's status")
        yield status

    def _start_enrolment(self, request: m.EnrolmentCommand) -> m.Status:
        order = ev.StartEnrolment(request.person, request.invitation, request.actor)
        self._submit(order, request.expires)
        status = self._status()
        if status.enrolment and status.enrolment[0] == request.invitation:
            return status
        if status.lockdown:
            raise DoorError("the door is locked down", "release it first")
        fault = status.faults.get(Alarm.CAMERA) or status.faults.get(Alarm.BUNDLE)
        raise DoorError(*fault or ("someone else is using the door", "try again in a moment"))

    def _require_relay(self) -> None:
        if not self._status().has_relay:
            raise DoorError("this door has no relay", "add [relay] to its door.toml")

    def _unlocked_status(self) -> m.Status:
        """The status after a command to unlock, or else why the door is still locked."""
        status = self._status()
        if status.lockdown:
            raise DoorError("the door is locked down", "lift that first (`facegate door release`)")
        if problem := status.faults.get(Alarm.RELAY):
            raise DoorError(*problem)
        return status

    def _carry_out(self, event: ev.Input, request: m.Command) -> Replies:
        """Act on a command whose effect must outlast a restart."""
        self._submit(event, request.expires)
        yield from self._saved()

    def _saved(self) -> Replies:
        try:
            yield m.Beat()
        finally:  # Even if the caller has gone.
            self._save()

    def _save(self) -> None:
        try:
            with self._saving:  # Whichever request saves last saves what is in force.
                self._store.save_lockdown(self._status().lockdown)
            self._save_hold()
        except FacegateError as error:
            cause = f"that is done, but a restart would undo it: {error.cause}"
            raise DoorError(cause, error.remedy) from None

    def _follow(self) -> Replies:
        with self._news.listen(1.0) as news:
            yield m.Beat()
            for item in news:
                if item is None or isinstance(item, m.Event):
                    yield item or m.Beat()

    def _read_card(self, seconds: float) -> Replies:
        if not self._status().has_reader:
            raise DoorError("this door has no reader", "type the number, or add one to door.toml")
        deadline = time.monotonic() + seconds
        with self._news.listen(0.25) as news:
            for item in news:
                if isinstance(item, CardRead):
                    yield m.CardNumber(item.card)
                    return
                if time.monotonic() >= deadline:
                    problem = self._status().alarms.get(Alarm.READER, "hold it to the reader")
                    raise DoorError(f"no card was presented in {seconds:g} seconds", problem)
                yield m.Beat()

    def _check(self, request: m.CheckPerson) -> Replies:
        if self._authority.check_refusal and not request.staged:
            raise DoorError(*self._authority.check_refusal)
        ticket = next(self._tickets)
        with self._news.listen(_QUICK_BEAT) as news:
            self._submit(ev.VerifyRequest(ticket, request.person, request.actor, request.seconds))
            try:
                for item in news:
                    if isinstance(item, ev.Decided) and item.ticket == ticket:
                        yield self._outcome(item)
                        return
                    if isinstance(item, ev.Prompt) and item.ticket == ticket:
                        yield m.Progress(guidance(item.prompt))
                    elif item is None:
                        yield m.Beat()
            except GeneratorExit:
                self._submit(ev.CancelVerify(ticket))
                raise

    def _outcome(self, decided: ev.Decided) -> m.Outcome:
        if (reason := decided.reason) is None:
            return m.Outcome(True, True, None, "verified")
        message = explain(reason)
        if cause := self._status().alarms.get(_CAUSES.get(reason, "")):
            message = cause
        retry_after = decided.wait if 0 < decided.wait < math.inf else None
        return m.Outcome(False, reason in FAILURES, reason, message, retry_after)
