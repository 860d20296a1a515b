"""`facegate simulate`."""

import argparse
import json
from pathlib import Path

from facegate.cli.dispatch import Commands


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "simulate",
        help="play a scenario at a simulated door",
        description="Run the real rules and face matching on simulated hardware and a simulated "
        "clock. The state folder is not changed.",
    )
    parser.add_argument("scenario", type=Path, metavar="SCENARIO.toml")
    parser.add_argument("--config", type=Path, metavar="door.toml", help="the door's settings")
    parser.add_argument("--json", action="store_true", help="print one JSON event a line")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from facegate.cli.event_text import describe
    from facegate.daemon.config import load_config
    from facegate.records.roster import Roster
    from facegate.simulation.runner import Simulation
    from facegate.simulation.scenario import read_scenario

    config, scenario = load_config(args.config), read_scenario(args.scenario)
    with Roster.open(args.state, read_only=True) as roster:
        for t, event in Simulation(roster, config, scenario).run():
            person = roster.get(event.person) if event.person else None
            name = person.name if person else None
            if args.json:
                about = {"person": name, "person_id": event.person, "reason": event.reason}
                known = {key: value for key, value in about.items() if value is not None}
                print(json.dumps({"t": round(t, 3), "event": event.event, **known, **event.detail}))
            else:
                print(f"{t:8.2f}  {describe(event, name)}")
    return 0
