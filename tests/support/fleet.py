"""A hub and its doors on real vaults, with a dictionary for a broker and a movable clock."""

import random
import shutil
import time
from contextlib import suppress

from msgspec.structs import replace

from facegate.daemon.ipc.control_messages import Status
from facegate.fleet.door.pairing import join
from facegate.fleet.door.sync import DoorSync
from facegate.fleet.hub.registry import Registry
from facegate.fleet.hub.status import site_status
from facegate.fleet.hub.sync import Hub
from facegate.fleet.protocol.channel import Rejected
from facegate.fleet.protocol.messages import HEARTBEAT_SECONDS, Publication
from facegate.matching.bundle import Bundle
from facegate.operations.recovery import backup
from facegate.records import Roster
from facegate.records.door.door_store import DoorStore
from facegate.vault import LogFilter
from tests.support.state import new_roster

PASSPHRASE = "a long enough passphrase"
QUIET_DOOR = Status(
    name="door",
    version="1.0",
    mode="card+face",
    unlocked=False,
    door_open=False,
    alarms={},
    clock_trusted=True,
    time=0,
    uptime=0,
    camera_ok=True,
    fps=15,
    bundle="b",
    liveness=True,
    has_relay=True,
    has_reader=True,
)


def shelve(roster, data):
    """Install a bundle without running it."""
    with roster.vault.transaction():
        roster.bundles.put(Bundle.parse(data))


def held(roster, groups=None):
    """What decides who gets in: the hub's people for these groups, or a door's copy of them."""
    return {
        person.id: (
            replace(person, owner=None, suspended_here=person.suspended, suspended_by_owner=False),
            roster.store.template(person.id),
        )
        for person in roster.all()
        if groups is None or set(groups) & set(person.groups)
    }


class Machine:
    """One state folder. `peer` is its Hub or Door, which a restart replaces."""

    def __init__(self, state, make_peer):
        self.state, self._make_peer = state, make_peer
        self.roster = Roster.open(state) if state.exists() else new_roster(state)
        self.peer, self.inbox, self.online = None, [], False

    def restart(self):
        self.peer, self.inbox, self.online = self._make_peer(self.roster), [], False

    def names(self):
        return [person.name for person in self.roster.all()]

    def log(self, *events):
        return list(self.roster.vault.log.entries(LogFilter(events=events)))

    def back_up(self):
        """A function that restores this moment, as on a machine that replaces a dead one."""
        path = self.state.with_suffix(f".{time.time_ns()}.backup")
        backup.back_up(self.roster, path, PASSPHRASE, actor="test")

        def restore():
            shutil.rmtree(self.state)
            backup.restore(path, PASSPHRASE, self.state, actor="test")

        return lambda: self.reopen(restore)

    def copy(self):
        """A function that puts back an image of the folder, which leaves no trace in it."""
        image = self.state.with_suffix(f".{time.time_ns()}.image")
        self.reopen(lambda: shutil.copytree(self.state, image))

        def put_back():
            shutil.rmtree(self.state)
            shutil.copytree(image, self.state)

        return lambda: self.reopen(put_back)

    def reopen(self, meanwhile):
        """Stop, call `meanwhile`, and start again."""
        self.roster.vault.close()
        meanwhile()
        self.roster = Roster.open(self.state)
        self.restart()


class Site:
    """`history` is all that the broker has seen. Machines in `away` stay disconnected."""

    def __init__(self, folder, bundle, install=shelve):
        self.folder, self._install = folder, install
        self.hub = Machine(folder / "hub", Hub)
        if bundle:  # Otherwise the hub's folder is there already.
            shelve(self.roster, bundle.data)
        self.doors, self.away = {}, set()
        self.retained, self.history, self.complaints = {}, [], []
        self.lose = lambda message: False
        self.now = time.time()
        self._machines = [self.hub]
        self._random = random.Random(0)

    def close(self):
        for machine in self._machines:
            machine.roster.vault.close()

    @property
    def roster(self):
        return self.hub.roster

    @property
    def registry(self):
        return Registry(self.roster)

    def status(self, door=None):
        site = site_status(self.roster, self.now)
        return next(each for each in site.doors if each.name == door) if door else site

    def pair(self, name, groups=None, **options):
        door = Machine(
            self.folder / f"door{len(self._machines)}", lambda r: DoorSync(r, self._install)
        )
        self._machines.append(door)
        self.registry.pair(name, join(door.roster, actor="test"), groups, actor="test", **options)
        door.restart()
        if self.hub.peer is None:
            self.hub.restart()
        self.doors[name] = door
        return door

    def adopt(self, name, state):
        """Connect a door that is paired already."""
        door = self.doors[name] = Machine(state, lambda r: DoorSync(r, self._install))
        self._machines.append(door)
        for machine in door, self.hub:
            machine.restart()

    def enrol(self, name, size=1900, **details):
        """Returns their ID. The template is noise, of a real one's size unless told."""
        roster = self.roster
        with roster.vault.transaction():
            person = roster.add({"name": name, **details}, actor="test")
            template = self._random.randbytes(size)
            roster.set_template(
                person.id, template, bundle_id=roster.bundles.current_id, actor="test"
            )
        return person.id

    def publish(self, message, retain=True):
        self.history.append(message)
        if self.lose(message):
            return
        if retain:
            self.retained[message.topic] = message.payload
            if not message.payload:
                del self.retained[message.topic]
        for machine in self._machines:
            if machine.online and self._follows(machine, message.topic):
                machine.inbox.append(message)

    def disconnect(self, machine):
        self.away.add(machine)
        machine.online, machine.inbox = False, []

    def turn(self, machine):
        """One pass of an agent's loop. True if anything happened."""
        if not machine.online:
            machine.online = True
            machine.peer.reconnected()
            self._subscribe(machine, "")
        inbox, machine.inbox, before = machine.inbox, [], len(self.history)
        if machine is self.hub:
            self.complaints += machine.peer.receive(inbox, self.now)
            busy, outgoing = False, list(machine.peer.outgoing(self.now))
        else:
            busy, outgoing = self._door_turn(machine, inbox)
        for message in outgoing:
            self.publish(message)
        return busy or inbox or len(self.history) > before

    def settle(self):
        """Run until all is quiet, and return the bytes that were published meanwhile."""
        start = len(self.history)
        for _ in range(500):
            if not any([self.turn(m) for m in self._machines if m not in self.away]):  # noqa: C419
                return sum(len(message.payload) for message in self.history[start:])
        raise AssertionError("they never stop talking")

    def wait(self, heartbeats):
        for _ in range(heartbeats):
            self.now += HEARTBEAT_SECONDS
            self.settle()

    def agrees(self, name):
        return held(self.doors[name].roster) == held(self.roster, self.registry.named(name).groups)

    def _door_turn(self, machine, inbox):
        door = machine.peer
        wanted = door.wants_bundle
        for message in inbox:
            with suppress(Rejected):
                door.receive(message)
        busy = door.advance()
        if door.wants_bundle and not wanted:
            self._subscribe(machine, "bundle/")
        observed = door.daemon  # Unless a test has said otherwise, a quiet daemon is running.
        lockdowns = ("saved",) * DoorStore(machine.roster).lockdown
        door.observe(observed or replace(QUIET_DOOR, lockdowns=lockdowns))
        outgoing = list(door.outgoing())
        door.observe(observed)
        return busy, outgoing

    def _subscribe(self, machine, prefix):
        topics = [t for t in self.retained if t.startswith(prefix) and self._follows(machine, t)]
        self._random.shuffle(topics)  # A broker sends retained messages in no set order.
        machine.inbox += [Publication(topic, self.retained[topic]) for topic in topics]

    def _follows(self, machine, topic):
        if machine is self.hub:
            return topic.startswith("up/")
        door = machine.peer
        return topic.startswith((f"down/{door.id}/", *["bundle/"] * door.wants_bundle))
