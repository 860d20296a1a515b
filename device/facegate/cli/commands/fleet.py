"""`facegate fleet`: one roster for many doors."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from facegate.cli.actions import Actions, Json
from facegate.cli.commands.doctor import examine
from facegate.cli.commands.door import add_door_actions, show_status
from facegate.cli.shared import confirmed, note, print_json, print_table
from facegate.errors import FacegateError
from facegate.fleet.hub import reconcile
from facegate.fleet.hub.reconcile import ResumePlan
from facegate.fleet.hub.status import OwnStatus, SiteStatus, own_status, site_status
from facegate.formats.fields import Option
from facegate.formats.moments import show_moment
from facegate.records import Roster
from facegate.records.entitlements import describe, groups_of
from facegate.text import count

_BROKER_FOLDER = Path("/etc/mosquitto/facegate")
_RESET = Option("give a door, `hub` or `homeassistant` a new password", "DOOR", repeated=True)
_HOLD = (
    "ON HOLD: this hub has been restored, and may have forgotten changes. Only removals go out "
    "until you run `facegate fleet resume`."
)


def fleet_command(parser: ArgumentParser) -> None:
    parser.description = "One machine, the hub, holds the roster. Each door is paired with it."
    actions = Actions(parser)
    actions.add("status", _status, default=True)
    add_door_actions(actions, hub=True)
    doctor = actions.add("doctor", examine)
    doctor.add_argument("door", metavar="DOOR", help="a door's name")
    doctor.set_defaults(config=None)
    actions.add("join", _join)
    _add_groups(actions.add("pair", _pair))
    change = actions.add("set", _set)
    which = change.add_mutually_exclusive_group(required=True)
    which.add_argument("name", nargs="?", help="the door")
    which.add_argument("--here", action="store_true", help="the hub's own door")
    _add_groups(change)
    actions.add("unpair", _unpair)
    actions.add("leave", _leave)
    actions.add("usb", _usb)
    actions.add("resume", _resume)
    actions.add("broker", _broker)
    actions.add("run", _run)


def _add_groups(parser: ArgumentParser) -> None:
    whom = parser.add_mutually_exclusive_group(required=True)
    whom.add_argument("--groups", type=_listed, metavar="A,B", help="admit people in any of these")
    whom.add_argument("--everyone", action="store_true", help="admit everyone on the roster")


def _listed(text: str) -> list[str]:
    return [] if text.lower() == "none" else text.split(",")


def _join(
    state: Path,
    actor: str,
    *,
    again: Annotated[bool, Option("drop its pairing and make a new code")] = False,
    copy: Annotated[bool, Option("the same, for a copy of another door")] = False,
) -> None:
    """On a door: show the code that pairs it."""
    from facegate.operations import keys
    from facegate.operations import pairing as operations

    with Roster.open(state, create=True) as roster:
        before, shared = own_status(roster), copy or keys.status(roster).copied
        code = operations.join(roster, actor=actor, again=again, copy=copy)
    if code.door != before.id and before.role != "alone":
        note(
            "This is a copy of another door, so it has a new ID. Give it a broker account of its "
            "own, and restart its fleet service."
        )
    if shared:
        try:
            keys.rotate(state, actor=actor)
            note("It shared its vault's keys with the original, and now has its own.")
        except FacegateError as error:
            note(f"It shares the original's keys, so run `facegate key rotate`. ({error})")
    note(f"This door's ID is {code.door}. Keep its code private until the hub has it:")
    print(code)
    note("On the hub, run: facegate fleet pair NAME CODE --groups GROUP,...")


def _pair(
    roster: Roster,
    name: Annotated[str, Option("what to call the door")],
    code: Annotated[str, Option("from `facegate fleet join` on the door")],
    args: Namespace,
    actor: str,
    *,
    replace: Annotated[bool, Option("unpair the door that has this name")] = False,
) -> None:
    """On the hub: pair the door that showed a code."""
    from facegate.operations import pairing as operations

    door = operations.pair(roster, name, code, args.groups, actor=actor, replacing=replace)
    print(f"Paired {door.name} ({door.id}). It admits: {describe(door.grants)}.")
    _check_groups(roster, door.groups)


def _set(roster: Roster, args: Namespace, actor: str) -> None:
    """On the hub: change whom a door admits."""
    from facegate.operations import pairing as operations

    if args.here:
        name = "This hub's own door"
        grants = operations.set_own_groups(roster, args.groups, actor=actor)
    else:
        door = operations.set_groups(roster, args.name, args.groups, actor=actor)
        name, grants = door.name, door.grants
    print(f"{name} admits: {describe(grants)}.")
    _check_groups(roster, groups_of(grants))


def _check_groups(roster: Roster, groups: tuple[str, ...] | None) -> None:
    for group in sorted(set(groups).difference(roster.groups()) if groups else ()):
        note(f"Nobody is in {group!r} yet: `facegate people edit NAME --groups` puts them there.")


def _unpair(roster: Roster, name: str, actor: str) -> None:
    """On the hub: cut off a stolen or retired door."""
    from facegate.operations import pairing as operations

    door = operations.unpair(roster, name, actor=actor)
    print(f"Unpaired {door.name}. {operations.AFTER_UNPAIRING}")
    note(
        "If it was stolen, run `facegate fleet broker` again to drop its account "
        f"({door.id}), and change the PINs and cards of the people whom it held."
    )


def _leave(roster: Roster, actor: str) -> None:
    """On a door: erase the hub's people and stand alone."""
    from facegate.operations import pairing as operations

    removed = operations.leave(roster, actor=actor)
    print(f"Left the hub, and erased {count(removed, 'person', 'people')}. Unpair this door there.")


def _usb(
    roster: Roster,
    actor: str,
    folder: Annotated[Path, Option("where the stick is mounted")],
    doors: Annotated[Sequence[str], Option("on the hub (default: those on it)", "DOOR")] = (),
) -> None:
    """On either: exchange rosters and receipts with a stick."""
    from facegate.operations import pairing as operations

    if not folder.is_dir():
        raise FacegateError(f"{folder} is not a folder", "mount the stick, and name its folder")
    if own_status(roster).role != "hub":
        if doors:
            raise FacegateError("this machine is not a hub", "on a door, name only the folder")
        _apply_stick(roster, folder, actor)
        return
    stick = operations.load_stick(roster, folder, doors, actor=actor)
    for name in stick.read:
        print(f"{name}: read its receipt and events.")
    for name, path in stick.written.items():
        print(f"{name}: wrote {path}.")
    if stick.on_hold:
        note(_HOLD)


def _apply_stick(roster: Roster, folder: Path, actor: str) -> None:
    from facegate.operations.pairing import apply_stick

    visit = apply_stick(roster, folder, actor=actor)
    back = "take the stick back to the hub, and run `facegate fleet usb` there"
    if visit.on_hold:
        raise FacegateError("the hub is on hold, so only its removals were applied", back)
    if not visit.accepted:
        raise FacegateError("this roster is older than the door's, which stays", back)
    if visit.problem:
        raise FacegateError(f"all but new faces were applied. {visit.problem}")
    print(f"Up to date: this door holds {count(len(roster), 'person', 'people')}. Now {back}.")


def _broker(
    roster: Roster,
    actor: str,
    host: Annotated[str, Option("the name or address by which doors reach the broker")],
    *,
    port: Annotated[int | None, Option("default: 8883, or as last time")] = None,
    folder: Annotated[Path, Option(f"default: {_BROKER_FOLDER}")] = _BROKER_FOLDER,
    home_assistant: Annotated[bool, Option("add an account for it")] = False,
    reset: Annotated[Sequence[str], _RESET] = (),
) -> None:
    """On the hub: write Mosquitto's files, and each machine's fleet.toml."""
    from facegate.operations.broker import write_broker

    files = write_broker(
        roster, folder, host, actor=actor, port=port, home_assistant=home_assistant, reset=reset
    )
    for name, place in files.changed.items():
        print(f"For {name}: {place}")
    for name in files.dropped:
        print(f"Dropped the account of {name}, which is unpaired.")
    if files.changed:
        note("Install each folder's fleet.toml and ca.crt in /etc/facegate on its machine.")
    note(f"Link {files.settings} into /etc/mosquitto/conf.d, once, and restart Mosquitto.")


def _resume(
    roster: Roster, actor: str, *, yes: Annotated[bool, Option("do not ask")] = False
) -> None:
    """On a restored hub: review and send its roster."""
    from facegate.operations import pairing as operations

    _print_plan(plan := reconcile.plan(roster))
    if not (yes or confirmed("Send this hub's roster to the doors?")):
        raise FacegateError("the hub stays on hold", "answer yes, or add --yes")
    operations.resume(roster, plan, actor=actor)
    print("Resumed. Any door that was paired after the backup must be paired again.")


def _status(
    roster: Roster,
    args: Namespace,
    actor: str,
    door: Annotated[str, Option("ask this door for its state now", "DOOR")] = "",
    *,
    json: Json = False,
) -> int:
    """Show the doors, or this door's hub."""
    if door:
        return show_status(args, actor, json=json)
    own, site = own_status(roster), site_status(roster)
    if json:
        print_json({"machine": own, "site": site})
    else:
        _print_status(own, site)
    return 0


def _run(
    roster: Roster,
    *,
    config: Annotated[Path | None, Option("default: /etc/facegate/fleet.toml", "FILE")] = None,
) -> None:
    """On either: keep in step through the MQTT broker."""
    import logging
    import signal

    from facegate.fleet.config import load_config
    from facegate.fleet.service import FleetService
    from facegate.hardware.sd_notify import Notifier
    from facegate.install.doctor import checks

    logging.basicConfig(stream=sys.stderr, level=logging.INFO, format="%(message)s")
    service = FleetService(roster, load_config(config), lambda: checks(roster.state, quick=True))
    for stop in signal.SIGINT, signal.SIGTERM:
        signal.signal(stop, lambda *_: service.stop())
    Notifier().ready()
    service.run()


def _print_plan(plan: ResumePlan) -> None:
    lists = {
        "Compared with": plan.compared,
        "NOT heard from (wait for them, and unpair any that was stolen)": plan.unheard,
        "Removed since the backup, and to be removed again": [p.name for p in plan.remove],
        "Changed since the backup, and to be suspended until you check them": [
            person.name for person in plan.suspend
        ],
        "Schedules to take from the doors": [f"{s.name} ({s.hours})" for s in plan.schedules],
        "Doors to admit fewer groups": [f"{d} ({describe(g)})" for d, g in plan.groups.items()],
        "To change to this hub's bundle (install the newer one here first)": plan.other_bundle,
    }
    for title, items in lists.items():
        if items:
            print(f"{title}:", *items, sep="\n  ")
    if plan.unknown:
        print(f"Added since the backup, and to be enrolled again: {plan.unknown:,}")


def _print_status(own: OwnStatus, site: SiteStatus | None) -> None:
    print(f"This machine ({own.id}) {own.summary}.")
    if own.heard:
        print(f"Its last note of the hub is from {show_moment(own.heard)}.")
    if site:
        _print_site(site)


def _print_site(site: SiteStatus) -> None:
    print(f"Its own door, if it has one, admits: {describe(site.own_grants)}.\n")
    rows = (
        (
            *(door.name, door.id, describe(door.grants), f"{door.people:,}"),
            "online" if door.online else show_moment(door.heard) if door.heard else "never",
            *(door.lock, door.version or "", door.summary),
        )
        for door in site.doors
    )
    print_table(("DOOR", "ID", "ADMITS", "PEOPLE", "HEARD", "LOCK", "VERSION", "ROSTER"), rows)
    for door in site.doors:
        troubles = {
            "LOCKED DOWN": door.lockdown,
            "has NOT confirmed its lockdown": door.lockdown_pending,
            "the door is open": door.online and door.state and door.state.door_open,
            "in shadow mode": door.shadow,
            "its daemon was not running": door.heard and not door.running,
            f"alarms: {', '.join(door.alarms)}": door.alarms,
            f"{count(door.events_missing, 'event')} never arrived": door.events_missing,
            door.problem: door.problem,
        }
        for trouble in filter(troubles.get, troubles):
            print(f"{door.name}: {trouble}")
    if site.service_problem:
        print(f"\n{site.service_problem}")
    if site.pending:
        print(f"\nPending: {count(len(site.pending), 'removal')}, until every door confirms.")
    if site.on_hold:
        print(f"\n{_HOLD}")
