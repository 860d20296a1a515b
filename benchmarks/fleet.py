"""Twenty doors and 10,000 people, each machine a process, around a real Mosquitto on loopback.

With the argument `lockdown`, only the hub's commands are timed, on an empty roster.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import psutil

from benchmarks.commands import build
from facegate import Verifier, read_image
from facegate.fleet.door.sync import DoorSync
from facegate.fleet.hub.registry import Registry
from facegate.fleet.hub.status import site_status
from facegate.fleet.hub.sync import Hub
from facegate.fleet.transport import usb
from facegate.operations import door as control
from facegate.vault import LogFilter
from scripts import fixtures
from tests.support.broker import Fleet, Tap
from tests.support.site_control import door_daemon
from tests.support.state import fill_log, fill_people
from tests.support.waiting import wait_until

DOORS, PEOPLE, REMOVALS, LOCKDOWNS, EVENTS = 20, 10_000, 10, 10, 20_000


def show(what, value, unit):
    print(f"{what:<58}{value:>12,.{0 if unit == 'B' else 2}f} {unit}", flush=True)


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cpu(nodes):
    return sum(sum(psutil.Process(node.process.pid).cpu_times()[:2]) for node in nodes)


def size(messages, part=""):
    return sum(len(payload) for topic, payload in messages if part in topic)


def removal(fleet, person):
    """Seconds until no door has them, and until the hub knows that."""
    start = time.perf_counter()
    fleet.roster.remove(person, actor="benchmark")
    wait_until(lambda: not any(door.roster.get(person) for door in fleet.doors), every=0.01)
    applied = time.perf_counter() - start
    wait_until(lambda: not site_status(fleet.roster).pending, every=0.02)
    return applied, time.perf_counter() - start


def removal_traffic(fleet, ids):
    with Tap(fleet.broker) as tap:
        costs = []
        for _ in range(2):  # A heartbeat may fall within one of them.
            tap.drain(0.5)
            removal(fleet, ids.pop())
            costs.append(size(tap.drain(0.5)))
    show(f"One removal among {len(fleet.roster):,}: traffic for each door", min(costs) / DOORS, "B")


def fill(fleet, like):
    with Tap(fleet.broker, f"+/down/{fleet.doors[0].id}/#") as tap:
        before = cpu([fleet.hub]), cpu(fleet.doors)
        added = PEOPLE - len(fleet.roster)
        ids = fill_people(fleet.roster, added, like)
        show(f"{DOORS} doors converge on {PEOPLE:,} people", seconds(fleet.converge), "s")
        show("  the hub's CPU time", cpu([fleet.hub]) - before[0], "s")
        show("  one door's CPU time", (cpu(fleet.doors) - before[1]) / DOORS, "s")
        show("  traffic to a door for each person", size(tap.drain(0.5)) / added, "B")
    return ids


def events(fleet, ids):
    door, log = fleet.doors[0], fleet.roster.vault.log
    stored = fleet.hub.state / "log.db"
    fleet.roster.vault.log_database.scrub()
    before, start = stored.stat().st_size, log.last_sequence
    with Tap(fleet.broker, f"+/up/{door.id}") as tap:
        fill_log(door.roster, EVENTS, ids)
        merged = seconds(lambda: wait_until(lambda: log.last_sequence >= start + EVENTS))
        show(f"{EVENTS:,} buffered events merged", merged, "s")
        show("  traffic for each", size(tap.drain(0.5)) / EVENTS, "B")
    assert sum(1 for _ in log.entries(LogFilter(events=("granted", "denied")))) == EVENTS
    fleet.roster.vault.log_database.scrub()
    show("  the hub's disk for each", (stored.stat().st_size - before) / EVENTS, "B")


def lockdown(fleet):
    """Each door's real door process runs on a thread of this one, with no camera."""

    def showing(lock):
        wait_until(lambda: {door.lock for door in site_status(fleet.roster).doors} == {lock})

    def confirmed(command):
        results = command(fleet.roster.state, None, actor="benchmark")
        assert [each.confirmed for each in results] == [True] * DOORS, results

    with ExitStack() as stack:
        daemons = [stack.enter_context(door_daemon(n.state, unlock=True)) for n in fleet.doors]
        times = {"lockdown": [], "release": []}
        for _ in range(LOCKDOWNS):
            showing("locked")
            time.sleep(1)
            times["lockdown"].append(seconds(lambda: confirmed(control.lockdown)))
            assert all(daemon.status().lockdown for daemon in daemons)
            showing("locked down")
            time.sleep(1)
            times["release"].append(seconds(lambda: confirmed(control.release)))
        for name, taken in times.items():
            show(f"A site {name} confirmed by {DOORS} doors, median", median(taken), "s")
            show(f"  worst of {LOCKDOWNS}", max(taken), "s")
        showing("locked")
        unlock = seconds(
            lambda: control.unlock(fleet.roster.state, "door00", actor="benchmark").require()
        )
        show("One door unlocked, and confirmed", 1000 * unlock, "ms")
        time.sleep(2)
        command = sys.executable, "-m", "facegate", "--state", fleet.hub.state, "fleet", "lockdown"
        whole = seconds(
            lambda: subprocess.run([*command, "--all"], check=True, capture_output=True)
        )
        show("`facegate fleet lockdown --all`, with Python's start", whole, "s")
        showing("locked down")
        confirmed(control.release)


def lockdown_alone(folder):
    with Fleet(folder, None) as fleet:
        for node in *[fleet.pair() for _ in range(DOORS)], fleet.hub:
            node.start()
        lockdown(fleet)


def at_rest(fleet):
    with Tap(fleet.broker) as tap:
        retained = tap.drain(0.5)
    show("A header", median(len(data) for topic, data in retained if "/head" in topic), "B")
    show("A report", median(len(data) for topic, data in retained if "/up/" in topic), "B")
    before, _ = cpu(fleet.doors), time.sleep(3)
    show("A door's service at rest, of one core", (cpu(fleet.doors) - before) / DOORS / 0.03, "%")
    for name, node in ("A door", fleet.doors[0]), ("The hub", fleet.hub):
        memory = psutil.Process(node.process.pid).memory_full_info()
        show(f"{name}'s service, proportional set size", memory.pss / 1e6, "MB")
    show("Status of every door", 1000 * seconds(lambda: site_status(fleet.roster)), "ms")
    door = fleet.doors[0]
    show("A door's disk for each person", (door.state / "people.db").stat().st_size / PEOPLE, "B")


def by_stick(fleet):
    node = fleet.pair()
    hub, door = Hub(fleet.roster), Registry(fleet.roster).get(node.id)
    show("Write a stick", seconds(lambda: usb.load(hub, fleet.folder, door, time.time())), "s")
    show("  its size", usb.roster_file(fleet.folder, door.id).stat().st_size / 1e6, "MB")
    show("Apply it", seconds(lambda: usb.visit(DoorSync(node.roster), fleet.folder)), "s")


def run(folder):
    verifier = Verifier.load(build(folder)[0])
    photos = sorted((fixtures.FACES / "s1").iterdir())[:3]
    like = verifier.enrol([verifier.sample(read_image(photo)) for photo in photos])
    show("The bundle", len(verifier.bundle.data) / 1e6, "MB")
    show("A template from three photos", len(like.to_bytes()), "B")
    with Fleet(folder, verifier.bundle) as fleet:
        ids = fill_people(fleet.roster, 102, like)
        for node in *[fleet.pair() for _ in range(DOORS)], fleet.hub:
            node.start()
        show(f"{DOORS} blank doors start, and install the bundle", seconds(fleet.converge), "s")
        removal_traffic(fleet, ids)
        ids += fill(fleet, like)
        removal_traffic(fleet, ids)
        times = [removal(fleet, ids.pop()) for _ in range(REMOVALS)]
        applied, confirmed = zip(*times, strict=True)
        show(f"A removal reaches every door, worst of {REMOVALS}", max(applied), "s")
        show("  and is confirmed to the hub", max(confirmed), "s")
        events(fleet, ids)
        at_rest(fleet)
        lockdown(fleet)
        fleet.hub.kill()
        by_stick(fleet)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        (lockdown_alone if sys.argv[1:] == ["lockdown"] else run)(Path(scratch))
