"""`facegate fleet`: one roster for many doors."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from facegate.cli import fleet_control
from facegate.cli.dispatch import Commands
from facegate.cli.options import is_none
from facegate.cli.shared import actor, confirmed, note, open_roster, print_json
from facegate.errors import FacegateError
from facegate.text import count

if TYPE_CHECKING:
    from facegate.records import Roster


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "fleet",
        help="share one roster between many doors, and control them",
        description="One machine, the hub, holds the roster. Each door is paired with it.",
    )
    parser.set_defaults(run=_status, json=False)
    actions = parser.add_subparsers(title="actions", metavar="ACTION")

    status = actions.add_parser("status", help="show the doors, or this door's hub (the default)")
    status.add_argument("--json", action="store_true", help="print one JSON object")

    fleet_control.add_actions(actions)

    join = actions.add_parser("join", help="on a door: show the code that pairs it")
    join.add_argument("--again", action="store_true", help="drop its pairing and make a new code")
    join.add_argument("--copy", action="store_true", help="the same, for a copy of another door")
    join.set_defaults(run=_join)

    pair = actions.add_parser("pair", help="on the hub: pair the door that showed a code")
    pair.add_argument("name", help="what to call the door")
    pair.add_argument("code", help="from `facegate fleet join` on the door")
    pair.add_argument("--replace", action="store_true", help="unpair the door that has this name")
    _add_groups(pair)
    pair.set_defaults(run=_pair)

    change = actions.add_parser("set", help="on the hub: change whom a door admits")
    which = change.add_mutually_exclusive_group(required=True)
    which.add_argument("name", nargs="?", help="the door")
    which.add_argument("--here", action="store_true", help="the hub's own door")
    _add_groups(change)
    change.set_defaults(run=_set)

    unpair = actions.add_parser("unpair", help="on the hub: cut off a stolen or retired door")
    unpair.add_argument("name")
    unpair.set_defaults(run=_unpair)

    leave = actions.add_parser("leave", help="on a door: erase the hub's people and stand alone")
    leave.set_defaults(run=_leave)

    usb = actions.add_parser("usb", help="on either: exchange rosters and receipts with a stick")
    usb.add_argument("folder", type=Path, help="where the stick is mounted")
    usb.add_argument(
        "doors", nargs="*", metavar="DOOR", help="on the hub (default: those on the stick already)"
    )
    usb.set_defaults(run=_usb)

    resume = actions.add_parser("resume", help="on a restored hub: review and send its roster")
    resume.add_argument("--yes", action="store_true", help="do not ask")
    resume.set_defaults(run=_resume)

    broker = actions.add_parser(
        "broker", help="on the hub: write Mosquitto's files, and each machine's fleet.toml"
    )
    broker.add_argument("host", help="the name or address by which doors reach the broker")
    broker.add_argument("--port", type=int, help="default: 8883, or as last time")
    broker.add_argument(
        "--folder", type=Path, default=Path("/etc/mosquitto/facegate"), help="default: %(default)s"
    )
    broker.add_argument("--home-assistant", action="store_true", help="add an account for it")
    broker.add_argument(
        "--reset",
        action="append",
        default=[],
        metavar="DOOR",
        help="give a door, `hub` or `homeassistant` a new password",
    )
    broker.set_defaults(run=_broker)

    run = actions.add_parser("run", help="on either: keep in step through the MQTT broker")
    run.add_argument(
        "--config", type=Path, metavar="fleet.toml", help="default: /etc/facegate/fleet.toml"
    )
    run.set_defaults(run=_run)


def _add_groups(parser: argparse.ArgumentParser) -> None:
    whom = parser.add_mutually_exclusive_group(required=True)
    whom.add_argument("--groups", type=_listed, metavar="A,B", help="admit people in any of these")
    whom.add_argument("--everyone", action="store_true", help="admit everyone on the roster")


def _listed(text: str) -> list[str]:
    return [] if is_none(text) else text.split(",")


def _join(args: argparse.Namespace) -> int:
    from facegate.fleet.hub.status import own_status
    from facegate.operations import keys
    from facegate.operations import pairing as operations
    from facegate.records import Roster

    with Roster.open(args.state, create=True) as roster:
        before, shared = own_status(roster), args.copy or keys.copied(roster)
        code = operations.join(roster, actor=actor(), again=args.again, copy=args.copy)
    if code.door != before.id and before.role != "alone":
        note(
            "This is a copy of another door, so it has a new ID. Give it a broker account of its "
            "own, and restart its fleet service."
        )
    if shared:
        try:
            keys.rotate(args.state, actor=actor())
            note("It shared its vault's keys with the original, and now has its own.")
        except FacegateError as error:
            note(f"It shares the original's keys, so run `facegate key rotate`. ({error})")
    note(f"This door's ID is {code.door}. Keep its code private until the hub has it:")
    print(code)
    note("On the hub, run: facegate fleet pair NAME CODE --groups GROUP,...")
    return 0


def _pair(args: argparse.Namespace) -> int:
    from facegate.fleet.hub.registry import describe
    from facegate.operations import pairing as operations

    with open_roster(args) as roster:
        door = operations.pair(
            roster, args.name, args.code, args.groups, actor=actor(), replacing=args.replace
        )
        print(f"Paired {door.name} ({door.id}). It admits: {describe(door.groups)}.")
        _check_groups(roster, door.groups)
    return 0


def _set(args: argparse.Namespace) -> int:
    from facegate.fleet.hub.registry import describe
    from facegate.operations import pairing as operations

    with open_roster(args) as roster:
        if args.here:
            name = "This hub's own door"
            groups = operations.set_own_groups(roster, args.groups, actor=actor())
        else:
            door = operations.set_groups(roster, args.name, args.groups, actor=actor())
            name, groups = door.name, door.groups
        print(f"{name} admits: {describe(groups)}.")
        _check_groups(roster, groups)
    return 0


def _check_groups(roster: "Roster", groups: tuple[str, ...] | None) -> None:
    for group in sorted(set(groups).difference(roster.groups()) if groups else ()):
        note(f"Nobody is in {group!r} yet: `facegate people edit NAME --groups` puts them there.")


def _unpair(args: argparse.Namespace) -> int:
    from facegate.operations import pairing as operations

    with open_roster(args) as roster:
        door = operations.unpair(roster, args.name, actor=actor())
    print(f"Unpaired {door.name}. If it connects again, it erases its people.")
    note(
        "If it was stolen, run `facegate fleet broker` again to drop its account "
        f"({door.id}), and change the PINs and cards of the people whom it held."
    )
    return 0


def _leave(args: argparse.Namespace) -> int:
    from facegate.operations import pairing as operations

    with open_roster(args) as roster:
        removed = operations.leave(roster, actor=actor())
    print(f"Left the hub, and erased {count(removed, 'person', 'people')}. Unpair this door there.")
    return 0


def _usb(args: argparse.Namespace) -> int:
    from facegate.fleet.hub.status import own_status

    if not args.folder.is_dir():
        raise FacegateError(
            f"{args.folder} is not a folder", "mount the stick, and name its folder"
        )
    with open_roster(args) as roster:
        if own_status(roster).role == "hub":
            _load_stick(roster, args.folder, args.doors)
        elif args.doors:
            raise FacegateError("this machine is not a hub", "on a door, name only the folder")
        else:
            _apply_stick(roster, args.folder)
    return 0


def _load_stick(roster: "Roster", folder: Path, names: list[str]) -> None:
    from facegate.cli.fleet_text import HOLD
    from facegate.operations import pairing as operations

    stick = operations.load_stick(roster, folder, names, actor=actor())
    for name in stick.read:
        print(f"{name}: read its receipt and events.")
    for name, path in stick.written.items():
        print(f"{name}: wrote {path}.")
    if stick.on_hold:
        note(HOLD)


def _apply_stick(roster: "Roster", folder: Path) -> None:
    from facegate.operations import pairing as operations

    visit = operations.apply_stick(roster, folder, actor=actor())
    back = "take the stick back to the hub, and run `facegate fleet usb` there"
    if visit.on_hold:
        raise FacegateError("the hub is on hold, so only its removals were applied", back)
    if not visit.accepted:
        raise FacegateError("this roster is older than the door's, which stays", back)
    if visit.problem:
        raise FacegateError(f"all but new faces were applied. {visit.problem}")
    print(f"Up to date: this door holds {count(len(roster), 'person', 'people')}. Now {back}.")


def _broker(args: argparse.Namespace) -> int:
    from facegate.operations.broker import write_broker

    with open_roster(args) as roster:
        files = write_broker(
            roster,
            args.folder,
            args.host,
            actor=actor(),
            port=args.port,
            home_assistant=args.home_assistant,
            reset=args.reset,
        )
    for name, place in files.changed.items():
        print(f"For {name}: {place}")
    for name in files.dropped:
        print(f"Dropped the account of {name}, which is unpaired.")
    if files.changed:
        note("Install each folder's fleet.toml and ca.crt in /etc/facegate on its machine.")
    note(f"Link {files.settings} into /etc/mosquitto/conf.d, once, and restart Mosquitto.")
    return 0


def _resume(args: argparse.Namespace) -> int:
    from facegate.cli.fleet_text import print_plan
    from facegate.fleet.hub import reconcile
    from facegate.operations import pairing as operations

    with open_roster(args) as roster:
        plan = reconcile.plan(roster)
        print_plan(plan)
        if not (args.yes or confirmed("Send this hub's roster to the doors?")):
            raise FacegateError("the hub stays on hold", "answer yes, or add --yes")
        operations.resume(roster, plan, actor=actor())
    print("Resumed. Any door that was paired after the backup must be paired again.")
    return 0


def _status(args: argparse.Namespace) -> int:
    from facegate.cli.fleet_text import print_status
    from facegate.fleet.hub.status import own_status, site_status

    with open_roster(args) as roster:
        own, site = own_status(roster), site_status(roster)
    if args.json:
        print_json({"machine": own, "site": site})
    else:
        print_status(own, site)
    return 0


def _run(args: argparse.Namespace) -> int:
    import logging
    import signal

    from facegate.fleet.config import load_config
    from facegate.fleet.service import FleetService
    from facegate.hardware.sd_notify import Notifier

    logging.basicConfig(stream=sys.stderr, level=logging.INFO, format="%(message)s")
    notifier, config = Notifier(), load_config(args.config)
    with open_roster(args) as roster:
        service = FleetService(roster, config)
        for stop in signal.SIGINT, signal.SIGTERM:
            signal.signal(stop, lambda *_: service.stop())
        notifier.ready()
        service.run()
    return 0
