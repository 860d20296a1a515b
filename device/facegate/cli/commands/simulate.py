"""`facegate simulate`: play a scenario at a simulated door."""

from argparse import ArgumentParser
from json import dumps
from pathlib import Path
from typing import Annotated

from facegate.cli.actions import derive
from facegate.cli.shared import describe_event
from facegate.daemon.config import load_config
from facegate.formats.fields import Option
from facegate.records.roster import Roster


def simulate_command(parser: ArgumentParser) -> None:
    parser.description = (
        "Run the real rules and face matching on simulated hardware and a simulated clock. "
        "The state folder is not changed."
    )
    derive(parser, _simulate)


def _simulate(
    state: Path,
    file: Annotated[Path, Option(metavar="SCENARIO.toml")],
    *,
    config: Annotated[Path | None, Option("the door's settings", "door.toml")] = None,
    json: Annotated[bool, Option("print one JSON event a line")] = False,
) -> None:
    from facegate.simulation.runner import Simulation
    from facegate.simulation.scenario import read_scenario

    settings, scenario = load_config(config), read_scenario(file)
    with Roster.open(state, read_only=True) as roster:
        for t, event in Simulation(roster, settings, scenario).run():
            person = roster.store.readable(event.person) if event.person else None
            name = person.name if person else None
            if json:
                about = {"person": name, "person_id": event.person, "reason": event.reason}
                known = {key: value for key, value in about.items() if value is not None}
                print(dumps({"t": round(t, 3), "event": event.event, **known, **event.detail}))
            else:
                print(f"{t:8.2f}  {describe_event(event, name)}")
