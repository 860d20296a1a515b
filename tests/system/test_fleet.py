"""Hubs and doors as separate processes, around Debian's Mosquitto on loopback."""

import json
import shutil
from contextlib import contextmanager

import psutil
import pytest

from facegate import read_image
from facegate.daemon.client import DoorClient
from facegate.daemon.config import load_config
from facegate.daemon.door.process import DoorProcess
from facegate.daemon.temporary import in_background
from facegate.fleet.hub.registry import Registry
from facegate.fleet.hub.status import site_status
from facegate.records.faces.enrolment import Enroller
from facegate.simulation.hardware import simulated_parts
from facegate.vault import LogFilter
from tests.support.broker import Fleet, Tap
from tests.support.command import Facegate
from tests.support.door import Stage
from tests.support.fleet import held
from tests.support.state import fill_people
from tests.support.waiting import wait_until

DOORS, PEOPLE = 20, 10_000


def enrol_alice(fleet, verifier, faces):
    samples = [verifier.sample(read_image(photo)) for photo in faces[2][:3]]
    Enroller(fleet.roster, verifier).enrol("Alice", samples, actor="test", details={"cards": ["1"]})
    return fleet.roster.named("Alice").id


@contextmanager
def daemon(node, photo):
    """The real daemon on simulated parts, with a face in view. `present` gives its decision."""
    folder = node.state.with_suffix(".daemon")
    stage = Stage(folder)
    (folder / "door.toml").write_text(
        'name = "Front"\nface.liveness = false\nface.learn = false\nrules.face_seconds = 60\n'
        'rules.unlock_seconds = 2\ncamera = {source = "camera", loop = true, fps = 10}'
    )
    with in_background(
        DoorProcess(node.state, load_config(folder / "door.toml"), simulated_parts)
    ) as door:
        client = DoorClient(node.state)
        stage.show(photo, client)

        def present(card):
            events = client.events()
            next(events)
            door.parts.readers[0].present(card)
            event = next(e for e in filter(None, events) if e.event in ("granted", "denied"))
            events.close()
            return event.reason or event.event

        door.present = present
        yield door


def removal_traffic(fleet, person):
    """The bytes that one removal puts through the broker, heartbeats aside."""
    with Tap(fleet.broker) as tap:
        tap.drain()
        fleet.roster.remove(person, actor="test")
        fleet.converge()
        assert not any(door.roster.get(person) for door in fleet.doors)
        return sum(len(payload) for _, payload in tap.drain())


def test_twenty_doors_hold_ten_thousand_people_through_every_outage(tmp_path, verifier, faces):
    with Fleet(tmp_path, verifier.bundle) as fleet:
        roster, alice = fleet.roster, enrol_alice(fleet, verifier, faces)
        like = verifier.template(roster.template(alice))
        ids = fill_people(roster, 100, like)
        first, away, *_ = doors = [fleet.pair() for _ in range(DOORS)]
        for node in fleet.hub, *doors:
            node.start()
        fleet.converge()
        small = min(removal_traffic(fleet, ids.pop()) for _ in range(2))

        # The broker dies, losing all that it holds, in the middle of a large update.
        away.kill()
        with daemon(first, faces[2][3]) as door:
            ids += fill_people(roster, PEOPLE + 2 - len(roster), like)
            wait_until(lambda: len(first.roster) > 500)
            fleet.broker.kill()
            assert len(first.roster) < PEOPLE
            roster.remove(ids[0], actor="test")
            assert [door.present(card) for card in "12"] == ["granted", "unknown_card"]
            assert site_status(roster).pending == [ids[0]]
        fleet.broker.start()

        # So do the hub and a door.
        for node in fleet.hub, doors[2]:
            count = min(len(doors[2].roster), PEOPLE)
            wait_until(lambda count=count: len(doors[2].roster) > count)
            node.kill()
            node.start()
        fleet.converge(but=["door01"])
        assert (fleet.behind(), site_status(roster).pending) == (["door01"], [ids[0]])

        away.start()
        fleet.converge()
        large = min(removal_traffic(fleet, ids.pop()) for _ in range(2))
        assert large < 1.5 * small

        roster.update(alice, actor="test", cards=["3"])
        fill_people(roster, PEOPLE - len(roster), like)
        fleet.converge()
        everyone = held(roster)
        assert len(everyone) == PEOPLE
        assert [node.state.name for node in doors if held(node.roster) != everyone] == []
        [granted] = roster.vault.log.entries(LogFilter(events=("granted",)))
        assert (granted.person, granted.details["door"]) == (alice, "door00")
        assert not list(roster.vault.log.entries(LogFilter(events=("events_missing",))))

        with Tap(fleet.broker) as tap:
            kinds = {topic.split("/")[1] + topic.count("/") * "/" for topic, _ in tap.drain()}
        assert kinds == {"down///", "up//"}  # No page and no piece of the bundle is left.
        for node in fleet.hub, *doors:
            assert "Traceback" not in node.journal.read_text()
            assert not [
                m for m in psutil.Process(node.process.pid).memory_maps() if "numpy" in m.path
            ]


def test_home_assistant_sees_a_door_and_cannot_open_it(tmp_path, verifier, faces):
    with Fleet(tmp_path, verifier.bundle) as fleet, Tap(fleet.broker) as tap:
        enrol_alice(fleet, verifier, faces)
        node = fleet.pair()
        node.config.write_text(fleet.config + "[home_assistant]\n")
        fleet.hub.start()
        node.start()
        fleet.converge()
        assert wait_until(lambda: tap.last("/availability")) == b"offline"

        def state(key):
            return json.loads(tap.last("/state") or "{}").get(key)

        with daemon(node, faces[2][3]) as door:
            wait_until(lambda: tap.last("/availability") == b"online" and state("hub") == "ON")
            config = json.loads(tap.last(f"homeassistant/device/{node.id}/config"))
            assert (config["device"]["name"], state("lock")) == ("Front", "OFF")

            seen = {topic for topic, _ in tap.messages}
            for topic in seen | {f"{topic}/set" for topic in seen}:
                for payload in "UNLOCK", '{"type": "Open", "actor": "x"}':
                    tap.client.publish(topic, payload, qos=1).wait_for_publish()
            tap.drain()
            assert door.parts.relay.history == []

            assert door.present("1") == "granted"
            wait_until(lambda: tap.last("/event"))
            assert json.loads(tap.last("/event")) == {"event_type": "granted", "reason": None}
            wait_until(lambda: any(b'"lock":"ON"' in payload for _, payload in tap.messages))
            wait_until(lambda: state("lock") == "OFF")
            assert not any(b"Alice" in payload for _, payload in tap.messages)

            node.kill()
            wait_until(lambda: tap.last("/availability") == b"offline")
            node.start()
            wait_until(lambda: tap.last("/availability") == b"online")
            node.process.terminate()
            assert node.process.wait(60) == 0
            wait_until(lambda: tap.last("/availability") == b"offline")


def test_a_hub_that_is_a_door_admits_only_its_own_groups(tmp_path, verifier, faces):
    with Fleet(tmp_path, verifier.bundle) as fleet:
        alice, node = enrol_alice(fleet, verifier, faces), fleet.pair(["lab"])
        fleet.hub.start()
        node.start()
        with daemon(fleet.hub, faces[2][3]) as door:
            assert door.present("1") == "wrong_door"
            Registry(fleet.roster).set_own_groups(["lab"], actor="test")
            fleet.roster.update(alice, actor="test", groups=["lab"])
            assert door.present("1") == "granted"
            fleet.converge()
        assert held(node.roster) == held(fleet.roster)


def test_a_door_that_cannot_write_says_so_and_confirms_nothing(tmp_path, verifier):
    with Fleet(tmp_path, verifier.bundle) as fleet:
        ids, node = fill_people(fleet.roster, 3), fleet.pair()
        fleet.hub.start()
        node.start()
        fleet.converge()
        database = node.roster.vault.people_database
        database.run(
            "CREATE TRIGGER jam BEFORE DELETE ON records BEGIN SELECT raise(FAIL, 'x'); END"
        )
        fleet.roster.remove(ids[0], actor="test")
        assert "people.db" in wait_until(lambda: site_status(fleet.roster).doors[0].problem)
        assert site_status(fleet.roster).pending == [ids[0]]

        database.run("DROP TRIGGER jam")
        fleet.roster.remove(ids[1], actor="test")
        fleet.converge()
        assert [person.id for person in node.roster.all()] == [ids[2]]
        wait_until(lambda: site_status(fleet.roster).doors[0].problem is None)


def write_broker(fleet):
    """Run `fleet broker`, install each machine's files, and restart Mosquitto on the rest."""
    folder = fleet.folder / "broker files"
    options = "--folder", folder, "--port", fleet.broker.port
    Facegate(fleet.hub.state).ok("fleet", "broker", "localhost", *options)
    shutil.copy(folder / "ca.crt", fleet.folder)
    for node in fleet.hub, *fleet.doors:
        for path in folder.glob(f"machines/{node.state.name}*/fleet.toml"):
            node.config.write_text(path.read_text() + "[home_assistant]\n")
    fleet.broker.restart_with((folder / "mosquitto.conf").read_text())


@pytest.fixture
def guarded(tmp_path, verifier):
    """A broker that runs on what `fleet broker` has written."""
    with Fleet(tmp_path, verifier.bundle) as fleet:
        fleet.pair()
        write_broker(fleet)
        yield fleet


def test_the_written_broker_works_with_tls_accounts_and_its_access_list(guarded, verifier, faces):
    enrol_alice(guarded, verifier, faces)
    [door] = guarded.doors
    guarded.hub.start()
    door.start()
    guarded.converge(seconds=120)
    assert held(door.roster) == held(guarded.roster)
    with daemon(door, None):
        wait_until(lambda: site_status(guarded.roster).doors[0].running)
        Facegate(guarded.hub.state).ok("fleet", "lockdown", "--all")
    assert "refuses" not in door.journal.read_text() + guarded.hub.journal.read_text()


def test_written_again_it_takes_a_new_door_keeps_the_old_and_refuses_an_unpaired_one(guarded):
    kept, stolen = guarded.doors[0], guarded.pair()
    first = kept.config.read_text()
    write_broker(guarded)
    Facegate(guarded.hub.state).ok("fleet", "unpair", "door01")
    new = guarded.pair()
    write_broker(guarded)
    assert kept.config.read_text() == first
    for node in kept, stolen, new:
        node.start()
    wait_until(lambda: "refuses the connection" in stolen.journal.read_text())
    wait_until(lambda: all("is connected" in node.journal.read_text() for node in (kept, new)))


@pytest.mark.parametrize(
    ("old", "new", "remedy"),
    [
        ('password = "', 'password = "wrong', "check `username` and `password`"),
        ('ca_file = "ca.crt"', "tls = true", "not trusted"),
        ('"localhost"', '"127.0.0.1"', "not trusted"),
        ('ca_file = "ca.crt"', "", "`tls`"),
        ("[home_assistant]", 'prefix = "other"\n[home_assistant]', "check its access list"),
        ("ca.crt", "broker files/ca.key", "not a readable PEM certificate"),
    ],
)
def test_a_mistake_in_reaching_the_broker_is_named(guarded, old, new, remedy):
    [door] = guarded.doors
    door.config.write_text(door.config.read_text().replace(old, new))
    door.start()
    wait_until(lambda: remedy in door.journal.read_text(), seconds=60)
    assert "Traceback" not in door.journal.read_text()
