"""How `facegate fleet` shows a site, and the review of a restored hub."""

import time

from facegate.cli.shared import print_table
from facegate.fleet.hub.reconcile import ResumePlan
from facegate.fleet.hub.status import OwnStatus, SiteStatus
from facegate.records.entitlements import describe
from facegate.text import count

HOLD = (
    "ON HOLD: this hub has been restored, and may have forgotten changes. Only removals go out "
    "until you run `facegate fleet resume`."
)


def print_plan(plan: ResumePlan) -> None:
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


def print_status(own: OwnStatus, site: SiteStatus | None) -> None:
    print(f"This machine ({own.id}) {own.summary}.")
    if own.heard:
        print(f"Its last note of the hub is from {_when(own.heard)}.")
    if site:
        _print_site(site)


def _print_site(site: SiteStatus) -> None:
    print(f"Its own door, if it has one, admits: {describe(site.own_grants)}.\n")
    rows = (
        (
            *(door.name, door.id, describe(door.grants), f"{door.people:,}"),
            "online" if door.online else _when(door.heard) if door.heard else "never",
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
        print(f"\n{HOLD}")


def _when(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))
