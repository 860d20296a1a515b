"""A scenario file: what happens at a simulated door, and when."""

import re
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from facegate.access.rules import MAX_HOLD_SECONDS
from facegate.cards import canonical
from facegate.errors import FacegateError
from facegate.formats.toml_io import read_toml
from facegate.hardware.events import Input
from facegate.hardware.recording import play

Seconds = Annotated[float, Meta(ge=0, le=31 * 24 * 3600)]

SWITCHES = {
    "exit": (Input.EXIT, True),
    "doorbell": (Input.DOORBELL, True),
    "door_open": (Input.DOOR, True),
    "door_closed": (Input.DOOR, False),
    "tamper": (Input.TAMPER, True),
    "tamper_cleared": (Input.TAMPER, False),
    "fire": (Input.FIRE, True),
    "fire_cleared": (Input.FIRE, False),
}
_Command = Literal["unlock", "hold-open", "lock", "lockdown", "release", "trust-clock"]


class ScenarioStep(Struct, frozen=True, forbid_unknown_fields=True):
    """Its parts take effect in the order of these fields."""

    at: Seconds
    camera: Annotated[str, Meta(min_length=1)] | None = None
    clock: datetime | None = None
    command: _Command | None = None
    input: str | None = None
    hold: Seconds | None = None  # How long until the input returns, or a hold-open ends.
    card: str | int | None = None
    pin: str | int | None = None


class Scenario(Struct, frozen=True, forbid_unknown_fields=True):
    step: Annotated[tuple[ScenarioStep, ...], Meta(min_length=1)]
    start: datetime | None = None
    clock_trusted: bool = True
    until: Seconds = 0  # Follow the door at least this long, as to the end of opening hours.
    doorway: Annotated[str, Meta(min_length=1)] | None = None  # A recording with nobody in it.


def read_scenario(path: Path) -> Scenario:
    """With its steps in order and its paths resolved. Any mistake shows before anything runs."""
    scenario = read_toml(path, Scenario)
    _check_time(scenario.start)

    @cache
    def recording(name: str) -> str:
        play(found := path.parent / Path(name).expanduser()).close()
        return str(found)

    place, steps = "doorway", []
    try:
        doorway = scenario.doorway and recording(scenario.doorway)
        for number, step in enumerate(scenario.step, 1):
            place = f"step number {number}"
            _check(step)
            steps.append(replace(step, camera=step.camera and recording(step.camera)))
    except FacegateError as error:
        raise FacegateError(f"{path}: {place}: {error.cause}", error.remedy) from None
    return replace(scenario, doorway=doorway, step=tuple(sorted(steps, key=lambda step: step.at)))


def _check(step: ScenarioStep) -> None:
    if step == ScenarioStep(step.at):
        raise FacegateError(
            "it does nothing", "give it a card, pin, input, camera, command or clock"
        )
    if step.input is not None and step.input not in SWITCHES:
        raise FacegateError(f"{step.input!r} is no input", f"use one of {', '.join(SWITCHES)}")
    if step.command == "hold-open":
        if step.input or not 1 <= (step.hold or 0) <= MAX_HOLD_SECONDS:
            raise FacegateError(
                f"hold-open needs a `hold` of 1 to {MAX_HOLD_SECONDS} seconds",
                "give it one, and give any `input` a step of its own",
            )
    elif step.hold is not None and step.input is None:
        raise FacegateError("`hold` says how long an input lasts", "add the `input`")
    if step.card is not None:
        canonical(str(step.card))
    if step.pin is not None and not re.fullmatch(r"[0-9*]{1,32}#?", str(step.pin)):
        raise FacegateError(
            "a keypad has only digits, * to clear and # to enter", "correct the pin"
        )
    _check_time(step.clock)


def _check_time(moment: datetime | None) -> None:
    if moment and not 1970 <= moment.year <= 2100:
        raise FacegateError(f"a clock cannot read {moment}", "give a year from 1970 to 2100")
