"""The door process. One thread owns the policy and the relay, and waits only for its queue."""

import math
import queue
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

from facegate.access.commands import Lock
from facegate.access.messages import Audit, Detail
from facegate.daemon.config import DoorConfig
from facegate.daemon.door.audit_writer import AuditWriter
from facegate.daemon.door.control_handler import ControlHandler
from facegate.daemon.door.controller import Controller, Incoming, Notification, Ports, read_clock
from facegate.daemon.door.enrolment_keeper import EnrolmentKeeper
from facegate.daemon.door.hold_keeper import HoldKeeper, is_orphaned
from facegate.daemon.door.lookup import LookupWorker, load_state
from facegate.daemon.door.periodic import apply_retention, check_disk, check_records, repeating
from facegate.daemon.door.picture_keeper import PictureKeeper
from facegate.daemon.door.supervisor import Supervisor
from facegate.daemon.ipc import framing
from facegate.daemon.ipc.broadcast import Broadcast
from facegate.daemon.ipc.control_messages import DoorRequest, Status
from facegate.daemon.ipc.server import Server
from facegate.files import ensure_file, locked
from facegate.hardware.clock import Clock, SystemClock
from facegate.hardware.errors import HardwareError
from facegate.hardware.events import Sink
from facegate.hardware.inputs import open_inputs
from facegate.hardware.panel import Panel, open_panel
from facegate.hardware.readers.opening import open_reader
from facegate.hardware.relay import Relay, open_relay
from facegate.hardware.sd_notify import Notifier
from facegate.hardware.signals import Feedback, open_feedback
from facegate.hardware.speech import AlsaSpeaker, Speaker
from facegate.records.door.door_store import DoorStore
from facegate.records.integrity import DamageScan
from facegate.records.roster import Roster
from facegate.version import VERSION

_BEAT_SECONDS = 1.0
_STORAGE_SECONDS = 5.0
_REVIEW_SECONDS = 30.0
_RETENTION_SECONDS = 600.0


class Hardware(NamedTuple):
    """A door's opened parts."""

    relay: Relay | None
    readers: Sequence[Feedback]
    lights: Sequence[Feedback] = ()
    speaker: Speaker | None = None
    panel: Panel | None = None


OpenParts = Callable[[DoorConfig, Sink, ExitStack], Hardware]


def open_parts(config: DoorConfig, sink: Sink, stack: ExitStack) -> Hardware:
    """The hardware that door.toml names, to be closed by `stack`."""
    relay = open_relay(config.relay) if config.relay else None
    stack.enter_context(closing(open_inputs(config.inputs, sink)))
    lights = stack.enter_context(closing(open_feedback(config.feedback, sink)))
    readers = [stack.enter_context(closing(open_reader(each, sink))) for each in config.readers]
    speaker = panel = None
    if config.speaker:
        speaker = stack.enter_context(closing(AlsaSpeaker(config.speaker, sink)))
    if config.panel:
        panel = stack.enter_context(closing(open_panel(config.panel, sink)))
    return Hardware(relay, readers, [lights], speaker, panel)


class _Submission(NamedTuple):
    """Something for the door's thread, which another thread waits for."""

    incoming: Incoming
    expires: float
    handled: Future[bool]


class DoorProcess:
    """A running door. Enter it to open everything, then `run` until `stop`. It ends locked."""

    def __init__(
        self,
        state: Path,
        config: DoorConfig,
        parts: OpenParts = open_parts,
        clock: Clock | None = None,
    ) -> None:
        self.config = config
        self.news: Broadcast[Notification] = Broadcast(backlog=1000)
        self._state = state
        self._open_parts = parts
        self.clock = clock or SystemClock(state)
        self._notifier = Notifier()
        self._queue: queue.SimpleQueue[Incoming | _Submission | None] = queue.SimpleQueue()
        self.post: Callable[[Incoming], None] = self._queue.put

    def __enter__(self) -> Self:
        config, clock, post = self.config, self.clock, self.post
        with ExitStack() as stack:
            roster = stack.enter_context(Roster.open(self._state))
            stack.enter_context(_exclusive(self._state))
            store = DoorStore(roster)
            if is_orphaned(store.hold, roster, config):
                store.apply(Lock())
            for missed in store.take_missed():
                post(missed)
            saved = load_state(store)
            audit_writer = stack.enter_context(closing(AuditWriter(store, post)))
            pictures = stack.enter_context(closing(PictureKeeper(roster, audit_writer.persist)))
            lookups = stack.enter_context(closing(LookupWorker(roster, post)))
            enrolments = stack.enter_context(closing(EnrolmentKeeper(roster, post)))
            self.parts = self._open_parts(config, post, stack)
            self.vision = stack.enter_context(closing(Supervisor(self._state, config, post)))
            lights = [*self.parts.lights, *self.parts.readers]
            ports = Ports(
                self.parts.relay,
                lights,
                lookups.look_up,
                self.vision.send,
                pictures.persist,
                self.news.publish,
                self.parts.speaker,
                self.parts.panel,
                enrolments.submit,
            )
            self._started = clock.monotonic()
            self._controller = Controller(config, ports, self._started, read_clock(clock), saved)
            policy, scan = self._controller.policy, DamageScan(roster)
            keeper = HoldKeeper(roster, config, policy, post)
            stack.callback(keeper.save_changes)
            for seconds, work in (
                (_BEAT_SECONDS, lambda: post(read_clock(clock))),  # Reading it can write a file.
                (_RETENTION_SECONDS, partial(apply_retention, roster, self._trusted_time, post)),
                (_STORAGE_SECONDS, partial(check_disk, self._state, post)),
                (_STORAGE_SECONDS, partial(check_records, scan, post)),
                (_REVIEW_SECONDS, enrolments.review_waiting),
                (_BEAT_SECONDS, partial(enrolments.stop_if_ended, policy.transactions.enrolments)),
                (_BEAT_SECONDS, pictures.read_setting),
                (_BEAT_SECONDS, keeper.read),
                (_BEAT_SECONDS, keeper.save_changes),
            ):
                stack.enter_context(repeating(seconds, work))
            control = ControlHandler(self, store, keeper)
            server = Server(self._state / framing.DOOR_SOCKET, DoorRequest, control.handle)
            stack.callback(server.close)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def run(self) -> None:
        controller, monotonic = self._controller, self.clock.monotonic
        controller.record(Audit("started", detail=self._summary()))
        self._notifier.ready()
        beat = monotonic()
        try:
            while self._handle_next(min(controller.due, beat) - monotonic()):
                if monotonic() >= beat:
                    beat = monotonic() + _BEAT_SECONDS
                    self._notifier.alive()
        finally:
            if self.parts.relay:
                with suppress(HardwareError):  # The kernel's timer ends the pulse in any case.
                    self.parts.relay.lock()
            self._notifier.stopping()
            controller.record(Audit("stopped"))

    def stop(self) -> None:
        """Safe from any thread, and from a signal handler."""
        self._queue.put(None)

    def submit(self, incoming: Incoming, expires: float = math.inf) -> None:
        """Post, and wait until the door has acted. Never call this on the door's own thread.

        If the door does not reach it by `expires`, on `time.monotonic`, it never acts on it.
        """
        handled: Future[bool] = Future()
        self._queue.put(_Submission(incoming, expires, handled))
        if wait([handled], min(10, expires - time.monotonic())).not_done and handled.cancel():
            raise framing.expired()
        if not handled.result():
            raise framing.expired()

    def status(self) -> Status:
        """The door's state, read from outside its thread so that asking costs it nothing."""
        policy, health = self._controller.policy, self.vision.health
        elapsed = self.clock.monotonic() - policy.context.now
        return Status(
            name=self.config.name,
            version=VERSION,
            mode=self.config.rules.mode,
            unlocked=policy.door.unlocked and self.parts.relay is not None,
            door_open=policy.door.open,
            lockdowns=policy.lockdowns,
            alarms={str(alarm): text for alarm, text in policy.context.alarms.copy().items()},
            clock_trusted=policy.context.clock_trusted,
            time=policy.context.time + elapsed,
            uptime=self.clock.monotonic() - self._started,
            camera_ok=health.fps > 0,
            fps=round(health.fps, 1),
            bundle=health.bundle,
            doorway=health.doorway,
            liveness=self.config.face.liveness,
            has_relay=self.parts.relay is not None,
            has_reader=bool(self.parts.readers),
            has_doorbell=self.config.inputs.doorbell is not None,
            lockouts={
                p: wait - elapsed for p, wait in policy.lockouts.waits().items() if wait > elapsed
            },
            trial=self.config.trial.mode,
            shadow=self.config.shadow,
            hold=policy.hold.cause and policy.hold.cause.value,
            hold_until=policy.hold.until,
            held_by=policy.hold.state.actor,
            open_hours=self.config.rules.open_hours,
            hub_allowed=self.config.hub_allowed,
            enrolment=policy.transactions.enrolments.attended,
            courier_codes=self.config.rules.courier_codes,
            faults={str(alarm): fault for alarm, fault in policy.context.faults.copy().items()},
        )

    def _handle_next(self, timeout: float) -> bool:
        """Handle one thing, or the passing of time. False once told to stop."""
        try:
            item = self._queue.get(timeout=max(timeout, 0))
        except queue.Empty:
            self._controller.step(self.clock.monotonic())
            return True
        if isinstance(item, _Submission):
            self._carry_out(item)
        elif item is not None:
            self._controller.step(self.clock.monotonic(), item)
        return item is not None

    def _carry_out(self, submission: _Submission) -> None:
        if submission.handled.set_running_or_notify_cancel():
            done = False
            try:
                if time.monotonic() <= submission.expires:
                    self._controller.step(self.clock.monotonic(), submission.incoming)
                    done = True
            finally:
                submission.handled.set_result(done)

    def _trusted_time(self) -> float | None:
        context = self._controller.policy.context
        return context.time if context.clock_trusted else None

    def _summary(self) -> Detail:
        """The settings that an auditor needs in order to judge the entries that follow."""
        return {
            "name": self.config.name,
            "version": VERSION,
            "mode": self.config.rules.mode.value,
            "liveness": self.config.face.liveness,
            "false_accept_rate": self.config.face.false_accept_rate,
            "relay": self.parts.relay is not None,
            "trial": self.config.trial.mode,
        }


def _exclusive(state: Path) -> AbstractContextManager[None]:
    """Keep a second door off the folder, where each would allow a full share of failed attempts."""
    busy = framing.DoorError(f"a door is already running on {state}", "stop it first")
    return locked(ensure_file(state / "door.lock"), busy)
