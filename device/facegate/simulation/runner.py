"""The daemon's own controller and recogniser, on simulated hardware and a simulated clock.

Nothing here takes time or is written down: answers come at once, and the log goes nowhere.
"""

import math
import time
from collections import Counter, deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from facegate.access import commands
from facegate.arrays import Image
from facegate.daemon.config import DoorConfig
from facegate.daemon.door.controller import Controller, Incoming, Notification, Ports, read_clock
from facegate.daemon.door.hold_keeper import opening_hours
from facegate.daemon.door.lookup import load_state, look_up
from facegate.daemon.ipc.control_messages import Event
from facegate.daemon.recognition.recogniser import Recogniser
from facegate.hardware.events import Input
from facegate.hardware.recording import play
from facegate.hardware.simulated import (
    SimulatedClock,
    SimulatedInputs,
    SimulatedPanel,
    SimulatedReader,
    SimulatedRelay,
)
from facegate.records.door.code_uses import CodeUses
from facegate.records.door.door_store import DoorStore
from facegate.records.person import Person
from facegate.records.roster import Roster
from facegate.simulation.scenario import SWITCHES, Scenario, ScenarioStep
from facegate.site_time import TimeSource

FPS = 15
_PRESS = 0.15  # How long a finger stays on the exit button, beyond the debouncing.
_AFTERWARDS = 300.0  # How long to follow a door that never comes to rest, as in a fire.
_ACTOR = "scenario"


class _ScenarioCodeUses(CodeUses):
    """Starts from the door's own counts, and adds to them only in memory."""

    def __init__(self, roster: Roster) -> None:
        super().__init__(roster.vault, roster.site)
        self._spent: Counter[str] = Counter()

    def left(self, person: Person) -> int | None:
        left = super().left(person)
        return None if left is None else left - self._spent[person.id]

    def spend(self, person: Person) -> bool:
        spent = bool(self.left(person))
        self._spent[person.id] += spent
        return spent


class _ScenarioRoster(Roster):
    """A roster whose templates adapt and codes run out as at a door, but only in memory."""

    def __init__(self, roster: Roster) -> None:
        super().__init__(roster.vault)
        self._adapted: dict[str, bytes] = {}
        self.code_uses = _ScenarioCodeUses(roster)

    def template(self, person_id: str) -> bytes | None:
        return self._adapted.get(person_id) or super().template(person_id)

    def keep_adapted(self, person_id: str, _: bytes, adapted: bytes) -> None:
        self._adapted[person_id] = adapted


class Simulation:
    """One run of a scenario, from the people, lockouts and lockdown in the state folder now."""

    def __init__(self, roster: Roster, config: DoorConfig, scenario: Scenario) -> None:
        config.check(roster.bundles.current())
        start = scenario.start.timestamp() if scenario.start else time.time()
        self._clock = SimulatedClock(start, TimeSource.NTP if scenario.clock_trusted else None)
        self._steps = deque(scenario.step)
        self._until = scenario.until
        self._inbox: deque[Incoming] = deque()
        self._events: list[tuple[float, Event]] = []
        post, monotonic = self._inbox.append, self._clock.monotonic

        self._reader = SimulatedReader(monotonic, post)
        self._inputs = SimulatedInputs(config.inputs, self._clock, post)
        self._press = config.inputs.debounce + _PRESS
        self._returns: dict[Input, tuple[float, bool]] = {}

        scenario_roster = _ScenarioRoster(roster)
        self._recogniser = Recogniser(scenario_roster, config, post, scenario_roster.keep_adapted)
        self._recogniser.refresh()
        self._frames: Iterator[Image] | None = None
        self._played: set[str] = set()
        self._empty_frames: Iterator[Image] = iter(())
        self._doorway: Image | None = None
        if scenario.doorway:
            self._empty_frames = _looped(Path(scenario.doorway))
            frames = list(islice(play(Path(scenario.doorway)), FPS))
            self._doorway = np.median(frames, axis=0).astype(np.uint8)
        self._next_frame = 0.0
        self._last_frame = -math.inf

        ports = Ports(
            SimulatedRelay(monotonic) if config.may_unlock else None,
            [self._reader],
            look_up=lambda request: post(look_up(scenario_roster, request)),
            send_to_vision=lambda order: self._recogniser.handle(order, monotonic()),
            persist=lambda _: None,
            publish=self._collect_event,
            panel=SimulatedPanel(post) if config.panel else None,
        )
        self._controller = Controller(
            config, ports, 0, read_clock(self._clock), load_state(DoorStore(roster))
        )
        self._inbox.extend(opening_hours(roster, config))

    def run(self) -> Iterator[tuple[float, Event]]:
        """Each event, with its time in the scenario, until the door comes to rest."""
        now, horizon = 0.0, _AFTERWARDS
        while now <= max(horizon, self._until) or self._steps:
            self._clock.advance_to(now)
            self._controller.step(now)
            self._move_inputs(now)
            while self._steps and self._steps[0].at <= now:
                self._apply(step := self._steps.popleft(), now)
                horizon = max(horizon, now + (step.hold or 0) + _AFTERWARDS)
            if self._camera_running and now >= self._next_frame:
                self._process_frame(now)
                horizon = max(horizon, self._last_frame + _AFTERWARDS)
            yield from self._events
            self._events.clear()
            now = max(self._due(), now)

    @property
    def _camera_running(self) -> bool:
        return self._frames is not None or self._recogniser.busy

    def _due(self) -> float:
        return min(
            self._controller.due,
            self._steps[0].at if self._steps else math.inf,
            self._next_frame if self._camera_running else math.inf,
            self._inputs.due or math.inf,
            *(at for at, _ in self._returns.values()),
        )

    def _apply(self, step: ScenarioStep, now: float) -> None:
        if step.camera:
            self._point_camera(step.camera, now)
        if step.clock:
            self._clock.jump(step.clock.timestamp())
            self._inbox.append(read_clock(self._clock))
        if step.command:
            self._command(step.command, step.hold or 0)
        if step.input:
            name, active = SWITCHES[step.input]
            self._inputs.set(name, active)
            self._returns.pop(name, None)
            if step.hold is not None or name.is_button:
                hold = self._press if step.hold is None else step.hold
                self._returns[name] = (now + hold, not active)
        if step.card is not None:
            self._reader.present(str(step.card))
        self._deliver(now)
        if step.pin is not None:
            self._reader.press(f"{step.pin}#")
            self._deliver(now)

    def _point_camera(self, recording: str, now: float) -> None:
        # A recording played again stands for a new visit, and not for a camera stuck in a loop.
        if recording in self._played or now > self._last_frame + 1:
            self._recogniser.reset_tracking()
            self._played.clear()
        # The camera is not run while nothing happens, but it would have seen the doorway.
        if self._doorway is not None and now > self._last_frame + 1:
            self._recogniser.doorway.remember(self._doorway)
        self._played.add(recording)
        self._frames, self._next_frame = play(Path(recording)), now

    def _command(self, command: str, seconds: float) -> None:
        if command == "trust-clock":
            self._clock.set(self._clock.now())
            self._inbox.append(read_clock(self._clock, _ACTOR))
        elif command == "hold-open":
            self._inbox.append(commands.HoldOpen(seconds, actor=_ACTOR))
        else:
            plain = commands.Lock, commands.Unlock, commands.LockDown, commands.Release
            self._inbox.extend(each(actor=_ACTOR) for each in plain if each.name == command)

    def _move_inputs(self, now: float) -> None:
        for name, (at, active) in list(self._returns.items()):
            if at <= now:
                del self._returns[name]
                self._inputs.set(name, active)
        self._inputs.settle()
        self._deliver(now)

    def _process_frame(self, now: float) -> None:
        frame = next(self._frames, None) if self._frames else None
        if frame is None:
            self._frames, frame = None, next(self._empty_frames, None)
        else:
            self._last_frame = now
        self._next_frame = now + 1 / FPS
        self._recogniser.process_frame(frame, now, captured_at=now)
        self._deliver(now)

    def _deliver(self, now: float) -> None:
        while self._inbox:
            self._controller.step(now, self._inbox.popleft())

    def _collect_event(self, news: Notification) -> None:
        if isinstance(news, Event):
            self._events.append((self._clock.monotonic(), news))


def _looped(recording: Path) -> Iterator[Image]:
    while True:
        yield from play(recording)
