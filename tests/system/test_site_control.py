"""A hub's commands to its doors: real services and daemons, around Mosquitto on loopback."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import msgspec
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from facegate import __version__
from facegate.access import commands
from facegate.daemon.client import DoorClient
from facegate.fleet.hub.registry import Registry
from facegate.fleet.hub.status import all_doors, known_lockdowns, site_status
from facegate.fleet.protocol import commands as c
from facegate.operations import door as control
from facegate.records.versions import StaleError, version
from facegate.vault import LogFilter
from tests.support.broker import Fleet
from tests.support.command import Facegate
from tests.support.rest import Api
from tests.support.site_control import Interposer, door_daemon
from tests.support.waiting import wait_until
from tests.support.web import Console

ME = {"actor": "cli:maria"}


class Site:
    """door00 lets its hub unlock it and hold it open. door01 has the defaults."""

    def __init__(self, fleet, stack):
        self.fleet, self.roster, self.nodes = fleet, fleet.roster, [fleet.pair(), fleet.pair()]
        self.broker = stack.enter_context(Interposer(fleet.broker))
        self.command = Facegate(fleet.hub.state)
        self.willing, self.plain = self.nodes
        self.daemons = [
            stack.enter_context(door_daemon(self.willing.state, unlock=True, hold_open=True)),
            stack.enter_context(door_daemon(self.plain.state)),
        ]
        for node in fleet.hub, *self.nodes:
            prefix = "hub" if node is fleet.hub else "doors"
            node.config.write_text(f'{fleet.config}prefix = "{prefix}"\n')
            node.start()
        self.wait_for("locked", "locked")

    def wait_for(self, *locks):
        wait_until(lambda: tuple(door.lock for door in site_status(self.roster).doors) == locks)

    def locked_down(self):
        return [DoorClient(node.state).status().lockdown for node in self.nodes]

    def channel(self, node):
        return Registry(self.roster).get(node.id).channel

    def signed(self, topic, payload):
        """Whether this is the message that carries an action to door00."""
        mine = topic == c.command_topic(self.willing.id)
        return mine and isinstance(c.from_hub(self.channel(self.willing), payload), c.Signed)

    def answers(self):
        """All that door00 has answered."""
        mine = (p for t, p in self.broker.seen if t == f"up/{self.willing.id}" and p[:1] == c.MARK)
        replies = (c.from_door(self.channel(self.willing), payload) for payload in mine)
        return [reply for reply in replies if isinstance(reply, c.Answer)]

    def restart(self, node):
        node.kill()
        node.start()
        wait_until(lambda: control.lock(self.roster.state, node.state.name, **ME).confirmed)

    def assert_never_unlocked(self, before=0):
        """After a command that follows all earlier ones through each door's queue."""
        self.broker.holds = lambda *_: False
        for node in self.nodes:
            assert control.lock(self.roster.state, node.state.name, **ME).confirmed
        assert self.unlocks() == [before, 0]

    def unlocks(self):
        return [sum(on for _, on in each.parts.relay.history) for each in self.daemons]


@pytest.fixture
def site(tmp_path):
    with Fleet(tmp_path, None) as fleet, ExitStack() as stack:
        yield Site(fleet, stack)
        for node in fleet.hub, *fleet.doors:
            assert "Traceback" not in node.journal.read_text()


def events(node, *names):
    return list(node.roster.vault.log.entries(LogFilter(events=names)))


def test_the_commands_lock_down_release_and_open_only_a_door_that_allows_it(site):
    facegate = site.command
    assert "2 of 2 doors confirmed" in facegate.ok("fleet", "lockdown", "--all").out
    assert site.locked_down() == [True, True]
    site.wait_for("locked down", "locked down")
    assert "is locked down" in facegate.run("fleet", "unlock", "door00").out
    facegate.ok("fleet", "release", "DOOR00")
    assert site.locked_down() == [False, True]
    facegate.ok("fleet", "release", "--all")

    for action in ("unlock", "door01"), ("hold-open", "door01", "1h"):
        result = facegate.run("fleet", *action)
        assert (result.status, "under [hub]" in result.out) == (1, True)
    site.assert_never_unlocked()
    assert len(events(site.plain, "command_refused")) == 2

    assert facegate.ok("fleet", "unlock", "door00", "--json").json["doors"][0]["state"]["unlocked"]
    assert wait_until(lambda: events(site.willing, "unlocked"))[0].actor.startswith("hub:cli:")
    control.trust_clock(site.willing.state, "here", None, actor="test")
    facegate.ok("fleet", "hold-open", "door00", "1h")
    site.wait_for("held unlocked", "locked")
    shown = facegate.ok("fleet", "status").out
    assert ("held unlocked" in shown, __version__ in shown) == (True, True)
    facegate.ok("fleet", "lock", "door00")
    site.wait_for("locked", "locked")


def test_the_console_and_the_api_reach_the_same_doors(site):
    console = Console(site.roster)
    api, willing, plain = Api(console), f"/doors/{site.willing.id}", f"/doors/{site.plain.id}"
    console.post("/site/lockdown")
    assert "2 doors confirmed: locked down" in console.text("/")
    assert site.locked_down() == [True, True]
    stale = console.form("/", "/site/release")
    assert api("POST", f"{plain}/lockdown")["lockdown"]
    assert "meanwhile" in console.refusal("/site/release", 409, **stale)
    site.wait_for("locked down", "locked down")
    console.post(f"{willing}/release", **console.form(willing, f"{willing}/release"))
    assert site.locked_down() == [False, True]
    wait_until(lambda: [len(door.lockdowns) for door in all_doors(site.roster)] == [0, 0, 2])
    released = api("POST", "/site/release", etag=api("GET", "/doors")["lockdown_etag"])
    assert set(released["doors"]) == {site.willing.id, site.plain.id}
    site.wait_for("locked", "locked")

    assert "/unlock" not in console.page(plain)
    assert "door01 has not confirmed" in console.refusal(f"{plain}/unlock")
    assert "[hub]" in api("POST", f"{plain}/unlock", status=422, key=True)["remedy"]
    site.assert_never_unlocked()
    console.post(f"{willing}/unlock", **console.form(willing, f"{willing}/unlock"))
    assert site.unlocks() == [1, 0]
    control.trust_clock(site.willing.state, "here", None, actor="test")
    held = api("POST", f"{willing}/hold-open", {"seconds": 60}, key=True)
    assert (held["hold"], held["version"]) == ("command", __version__)
    assert api("POST", f"{willing}/lock")["hold"] is None


def test_a_lockdown_waits_for_an_offline_door_and_outlasts_the_broker_and_the_hub(site):
    site.plain.kill()
    result = site.command.run("fleet", "lockdown", "--all")
    assert (result.status, site.locked_down()) == (1, [True, False])
    assert "door01: NOT CONFIRMED: it has not answered" in result.out
    site.wait_for("locked down", "lockdown not confirmed")
    assert [e.details["door"] for e in events(site.fleet.hub, "command_unconfirmed")] == ["door01"]

    site.fleet.hub.kill()
    site.plain.start()
    wait_until(lambda: site.locked_down() == [True, True])
    assert "not answering" in control.release(site.roster.state, ["door00"], **ME)[0].cause
    site.fleet.hub.start()
    site.wait_for("locked down", "locked down")

    # It is obeyed once, so someone at the door can lift it for good.
    control.release(site.plain.state, actor="cli:sam")
    site.restart(site.plain)
    site.wait_for("locked down", "locked")


def test_no_replayed_or_redirected_command_opens_a_door(site):
    assert control.unlock(site.roster.state, "door00", **ME).confirmed
    site.wait_for("locked", "locked")
    wait_until(lambda: not site.daemons[0].status().unlocked)
    recorded = [each for each in site.broker.seen if each[1].startswith(c.MARK)]
    assert len(recorded) == 4
    for _ in "this run", "the next":
        for topic, payload in recorded * 2:
            site.broker.deliver(topic, payload)
            site.broker.deliver(topic.replace(site.willing.id, site.plain.id), payload)
        site.assert_never_unlocked(before=1)
        site.restart(site.willing)

    # An old answer confirms nothing.
    def answer_with_old_replies(topic, _):
        if asked := topic == c.command_topic(site.willing.id):
            for each in recorded[1::2]:
                site.broker.deliver(*each)
        return asked

    site.broker.holds = answer_with_old_replies
    assert not control.unlock(site.roster.state, "door00", **ME).confirmed


def test_no_delayed_command_opens_a_door(site):
    site.broker.holds = site.signed
    result = control.unlock(site.roster.state, "door00", **ME)
    assert (result.confirmed, "will not be carried out later" in result.cause) == (False, True)
    [late] = site.broker.held
    site.broker.deliver(*late)
    assert "too late" in wait_until(site.answers)[0].refusal[0]
    site.assert_never_unlocked()

    # Nor does holding back the first message buy time for the second.
    site.broker.held.clear()
    site.broker.holds = lambda topic, _: topic.endswith("/command")
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(control.unlock, site.roster.state, "door00", **ME)
        wait_until(lambda: site.broker.held)
        time.sleep(c.COMMAND_SECONDS / 2)
        site.broker.deliver(*site.broker.held[0])
        assert not sending.result().confirmed
    site.broker.deliver(*site.broker.held[1])
    site.assert_never_unlocked()


def test_no_forged_command_opens_a_door_even_with_the_doors_own_key(site):
    door, channel = site.willing.id, site.channel(site.willing)
    site.broker.deliver(*c.to_door(door, channel, c.Hello(b"mine")))
    [reply] = wait_until(lambda: [p for _, p in site.broker.seen if p.startswith(c.MARK)])
    nonce = c.from_door(channel, reply).nonce
    command = c.HubCommand(b"mine", nonce, 5, "nobody", msgspec.msgpack.encode(commands.Unlock()))
    hub_key = Registry(site.roster).state.key
    genuine = c.Signed.of(command, door, channel, hub_key)
    topic, sealed = c.to_door(door, channel, genuine)
    for message in (
        c.Signed.of(command, door, channel, Ed25519PrivateKey.generate()),
        c.Signed.of(command, site.plain.id, site.channel(site.plain), hub_key),
        c.Signed(genuine.command.replace(b"nobody", b"anyone"), genuine.signature),
    ):
        site.broker.deliver(*c.to_door(door, channel, message))
    for payload in sealed[:-1], sealed[:-1] + bytes([sealed[-1] ^ 1]), reply, c.MARK, b"C" * 10**6:
        site.broker.deliver(topic, payload)
    site.assert_never_unlocked()
    assert "not signed by this door's hub" in site.willing.journal.read_text()
    assert b"mine" not in {answer.request for answer in site.answers()}
    site.broker.deliver(topic, sealed)  # So it was only the forging that stopped them.
    wait_until(lambda: b"mine" in {answer.request for answer in site.answers()})


def test_nothing_stale_lifts_a_lockdown(site):
    control.lockdown(site.roster.state, None, **ME)
    control.release(site.roster.state, None, **ME)
    site.wait_for("locked", "locked")
    history = list(site.broker.seen)
    control.lockdown(site.roster.state, None, **ME)
    site.restart(site.willing)
    for each in history:
        site.broker.deliver(*each)
    site.assert_never_unlocked()
    assert site.locked_down() == [True, True]

    # A page that was loaded before the latest lockdown.
    seen = version(known_lockdowns(all_doors(site.roster)))
    control.lockdown(site.roster.state, ["door01"], **ME)
    with pytest.raises(StaleError):
        control.release(site.roster.state, None, seen=seen, **ME)

    # A release that a lockdown overtakes, from the hub or at the door.
    for lock_down in (
        lambda: control.lockdown(site.roster.state, ["door00"], **ME),
        lambda: control.lockdown(site.willing.state, actor="cli:sam"),
    ):
        site.broker.held.clear()
        site.broker.holds = lambda *each: not site.broker.held and site.signed(*each)
        with ThreadPoolExecutor() as pool:
            sending = pool.submit(control.release, site.roster.state, ["door00"], **ME)
            wait_until(lambda: site.broker.held)
            lock_down()
            site.broker.deliver(*site.broker.held[0])
            assert "locked down again" in sending.result()[0].cause
        assert site.locked_down() == [True, True]


def held(site, actor="test"):
    control.trust_clock(site.willing.state, "here", None, actor="test")
    control.hold_open(site.roster.state, "door00", 3600, actor=actor).require()
    site.wait_for("held unlocked", "locked")
    return lambda: control.status(site.willing.state, actor="test").hold


def test_unpairing_ends_a_hold_and_says_what_becomes_of_a_lockdown(site):
    hold = held(site)
    assert "lifted only at the door" in site.command.ok("fleet", "unpair", "door00").out
    wait_until(lambda: not hold())


@pytest.mark.parametrize("words", [("leave",), ("join", "--again")])
def test_a_door_that_parts_from_its_hub_ends_its_hold(site, words):
    hold = held(site)
    Facegate(site.willing.state).ok("fleet", *words)
    wait_until(lambda: not hold())


def test_a_lock_waits_for_an_offline_door_and_is_obeyed_once(site):
    hold = held(site)
    site.willing.kill()
    assert "It locks as soon as it hears" in site.command.run("fleet", "lock", "door00").out
    site.willing.start()
    site.wait_for("locked", "locked")
    held(site)
    site.willing.kill()
    site.willing.start()
    wait_until(lambda: site.command.run("fleet", "status", "door00").out)
    time.sleep(2)
    assert hold()


def test_a_hold_ends_with_the_hubs_token_that_started_it(site):
    site.command.ok("token", "add", "party", "--role", "manager")
    hold = held(site, "api:party")
    site.command.ok("token", "remove", "party")
    wait_until(lambda: not hold())
