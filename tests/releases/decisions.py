"""Who a door admits at each hour of a week, by its own look-up. This runs on any release's code.

`python decisions.py FOLDER BUNDLE FACES PASSPHRASE` fills a folder with sites that have each mix
of groups and hours, and writes that release's decisions to decisions.json. Given only a state
folder, it prints that door's.
"""

import json
import sys
from datetime import datetime, timedelta
from itertools import combinations
from pathlib import Path

import facegate
from tests.support.command import Facegate

FIRST_RELEASE = not Path(facegate.__file__).with_name("version.py").exists()
GROUPS = "staff", "cleaners", "lab", "visitors"
MIXES = [mix for size in range(len(GROUPS) + 1) for mix in combinations(GROUPS, size)]
MONDAY = datetime.fromisoformat("2027-01-04 00:30")
WEEK = [(MONDAY + timedelta(hours=hours)).astimezone() for hours in range(7 * 24)]
# Each paired door's groups, and the hours of some. Release 0.1.0 had no hours.
DOORS = {
    "open": (None, {}),
    "front": (None, {"staff": "Days"}),
    "back": (None, {"cleaners": "Nights", "lab": "Days"}),
    "works": ("staff,cleaners,lab", {"staff": "Days", "cleaners": "Nights"}),
}


def decisions(state):
    """By name, a character for each hour. Someone who is never admitted is left out."""
    try:
        from facegate.records import Roster
    except ImportError:
        from facegate.people import Roster
    with Roster.open(state, read_only=True) as roster:
        weeks = {person.name: _week(roster, person.id) for person in roster.all()}
    return {name: week for name, week in weeks.items() if "x" in week}


def _week(roster, person_id):
    if FIRST_RELEASE:
        from facegate.access.events import LookUp
        from facegate.daemon.records import look_up

        member = look_up(roster, LookUp(1, person_id)).member
        denials = [not member.of_this_door or member.objection(time) for time in WEEK]
    else:
        from facegate.access.decision import Situation, barrier
        from facegate.access.messages import LookUp
        from facegate.access.rules import Mode
        from facegate.daemon.door.lookup import look_up

        holder = look_up(roster, LookUp(1, person_id)).cardholder
        denials = [barrier(holder, Situation(mode=Mode.CARD_FACE, local_time=t)) for t in WEEK]
    return "".join("." if denial else "x" for denial in denials)


def _add_people(command, prefix=""):
    for mix in MIXES:
        name = prefix + ("+".join(mix) or "nogroup")
        command.ok("people", "add", name, "--groups", ",".join(mix) or "none")


def _set_up(command, bundle, hours):
    command.ok("init", bundle)
    command.ok("schedules", "set", "Days", "Mon-Fri 08:00-18:00", "--holidays", "2027-01-06")
    command.ok("schedules", "set", "Nights", "Daily 22:00-06:00")
    _add_people(command)
    command.ok("people", "add", "limited", "--groups", "staff,lab", "--schedule", "Nights")
    command.ok("people", "add", "leaving", "--valid-until", "2027-01-07")
    command.ok("people", "add", "suspended", "--groups", "lab")
    command.ok("people", "suspend", "suspended")
    _give_hours(command, "here", hours)


def _give_hours(command, door, hours):
    for group, schedule in hours.items() if not FIRST_RELEASE else ():
        command.ok("groups", "set", group, "--door", door, "--schedule", schedule)


def main(folder, bundle, passphrase):
    plain, lone, hub = (Facegate(folder / name) for name in ("plain", "lone", "hub"))
    _set_up(plain, bundle, {})
    _set_up(lone, bundle, {"staff": "Days", "cleaners": "Nights"})
    _set_up(hub, bundle, {"lab": "Nights"})
    hub.ok("fleet", "set", "--here", "--everyone")
    (stick := folder / "stick").mkdir()
    for name, (groups, hours) in DOORS.items():
        door = Facegate(folder / name)
        whom = ["--groups", groups] if groups else ["--everyone"]
        hub.ok("fleet", "pair", name, door.ok("fleet", "join").out.strip(), *whom)
        _give_hours(hub, name, hours)
        for _ in range(2):
            hub.ok("fleet", "usb", stick, name)
            door.ok("fleet", "usb", stick)
        hub.ok("fleet", "usb", stick)
        _add_people(door, "local ")
    found = {}
    for name in "plain", "lone", "hub", *DOORS:
        found[name] = decisions(folder / name)
    for name in "lone", "hub", "works":
        Facegate(folder / name).ok("backup", folder / f"{name}.fgbackup", stdin=passphrase)
    (folder / "decisions.json").write_text(json.dumps(found))


if __name__ == "__main__":
    if len(sys.argv) == 2:
        print(json.dumps(decisions(Path(sys.argv[1]))))
    else:
        main(Path(sys.argv[1]), sys.argv[2], sys.argv[4])
