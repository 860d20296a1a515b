"""A broker that reads, changes, repeats, withholds or loses what it is given."""

import shutil
import tempfile
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given, settings
from hypothesis import strategies as st

from facegate.fleet import FleetError
from facegate.fleet.door.pairing import join
from facegate.fleet.protocol import channel
from facegate.fleet.protocol.channel import PairingCode, Rejected
from facegate.fleet.protocol.messages import PAGE_BYTES, Publication, SyncHeader, header_topic
from facegate.schedule import Schedule
from tests.support.fleet import Site, held


def replay(site, messages):
    """Show each message again, alone, and return what the doors held after each."""
    for message in list(messages):
        site.publish(message, retain=False)
        site.settle()
        yield {name: held(door.roster) for name, door in site.doors.items()}


def test_it_learns_no_name_card_template_or_key(site):
    site.roster.schedules.set(Schedule.parse("Cleaners", "daily 05:00-07:00"), actor="test")
    person = site.enrol("Wilhelmina", cards=["90210777"], groups=["pharmacy"], schedule="cleaners")
    door = site.pair("Loading bay", ["pharmacy"])
    code = join(door.roster, actor="test")
    door.roster.vault.log.append("granted", person=person)
    site.settle()
    assert site.agrees("Loading bay")

    seen = b"".join(topic.encode() + payload for topic, payload in site.history)
    words = "Wilhelmina", "90210777", "pharmacy", "Cleaners", "Loading", "granted", person
    bundle = site.roster.bundles.current().data
    secrets = site.roster.template(person)[:12], bundle[-12:], code.public
    assert [secret for secret in (*map(str.encode, words), *secrets) if secret in seen] == []


def test_any_changed_byte_of_a_header_is_refused_even_before_pairing_is_complete(site):
    door = site.pair("front")
    site.disconnect(door)
    site.settle()
    topic = header_topic(door.peer.id)
    header = site.retained[topic]
    for place in range(len(header)):
        for damaged in (
            header[:place] + bytes([header[place] ^ 1]) + header[place + 1 :],
            header[:place],
        ):
            if damaged:
                with pytest.raises(Rejected):
                    door.peer.receive(Publication(topic, damaged))
    assert door.peer.state.channel is None


def test_a_door_obeys_no_other_hub_no_other_doors_head_and_no_other_signer(site, front):
    back, topic = site.pair("back"), header_topic(front.peer.id)
    site.settle()
    key, order = Ed25519PrivateKey.generate(), SyncHeader(2**60, 0, "front", unpaired=True)
    guess = channel.offer(
        PairingCode.of(front.peer.id, bytes(32)), key.public_key().public_bytes_raw()
    )
    forgeries = (
        guess.seal_header(order, key),
        site.retained[header_topic(back.peer.id)],
        front.peer.state.channel.seal_header(order, key),  # Its own channel's key is not enough.
    )
    for forgery in forgeries:
        with pytest.raises(Rejected):
            front.peer.receive(Publication(topic, forgery))
    assert site.agrees("front")


def test_a_page_that_the_header_does_not_name_is_not_applied(site, front):
    site.disconnect(front)
    site.enrol("Carol")
    site.settle()
    old = {topic: data for topic, data in site.retained.items() if "/page/" in topic}
    site.roster.update(site.roster.named("Carol").id, actor="test", suspended=True)
    site.settle()
    site.retained |= old
    site.disconnect(site.hub)
    site.away.remove(front)
    site.settle()
    assert front.names() == ["Alice", "Bob"]


@pytest.mark.parametrize("restart", [False, True])
def test_no_replay_brings_back_a_person_a_card_or_a_schedule(site, front, restart):
    roster = site.roster
    roster.schedules.set(Schedule.parse("Shift", "daily 00:00-24:00"), actor="test")
    carol = site.enrol("Carol", groups=["staff"])
    site.registry.set_groups("front", ["staff"], actor="test")
    site.settle()
    for groups in [], ["staff"]:
        roster.update(carol, actor="test", groups=groups)
        site.settle()
    roster.remove(roster.named("Bob").id, actor="test")
    roster.update(roster.named("Alice").id, actor="test", cards=[], suspended=True)
    roster.schedules.set(Schedule.parse("Shift", "Mon 09:00-10:00"), actor="test")
    site.settle()
    site.disconnect(site.hub)
    site.retained.clear()
    if restart:
        front.restart()

    for doors in replay(site, site.history):
        assert doors["front"] == held(roster)
        assert front.roster.schedules.all() == roster.schedules.all()


def test_replayed_reports_confirm_nothing_and_hide_no_silence(site, front):
    site.wait(1)
    old = [message for message in site.history if message.topic.startswith("up/")]
    site.disconnect(front)
    site.roster.remove(site.roster.named("Bob").id, actor="test")
    for _ in range(4):
        list(replay(site, old))
        site.wait(1)
    status = site.status("front")
    assert (status.online, status.pending_removals) == (False, 1)
    assert [entry.details for entry in site.hub.log("door_silent")] == [{"door": "front"}]

    site.away.clear()
    site.settle()
    assert site.status("front").online
    assert len(site.hub.log("door_back")) == 1


@pytest.mark.parametrize("leap", [86_400, -86_400])
def test_setting_the_hubs_clock_neither_invents_nor_hides_a_silence(site, front, leap):
    site.wait(1)
    site.now += leap
    site.wait(1)
    assert not site.hub.log("door_silent")
    site.disconnect(front)
    site.now += leap
    site.wait(3)
    assert len(site.hub.log("door_silent")) == 1


def test_a_withheld_page_shows_and_is_sent_again(site, front):
    site.lose = lambda message: "/page/" in message.topic
    site.enrol("Carol")
    site.wait(3)
    assert site.status("front").summary == "changes pending"

    site.lose = lambda message: False
    site.wait(2)
    assert site.agrees("front")


@pytest.mark.parametrize("hub_notices", [False, True])
def test_a_broker_that_loses_its_retained_messages_is_refilled(site, front, hub_notices):
    back = site.pair("back")
    site.disconnect(back)
    site.settle()
    site.retained.clear()
    site.hub.online = not hub_notices
    site.away.clear()
    site.settle()
    site.wait(0 if hub_notices else 3)
    assert site.agrees("back")
    assert site.status("back").current


def test_a_hub_whose_clock_has_gone_back_is_still_heard(site, front):
    site.wait(1)
    site.lose = lambda message: message.topic.startswith("up/")
    site.wait(5)
    site.lose = lambda message: False
    site.now -= 86_400
    site.hub.restart()
    site.enrol("Carol")
    site.settle()
    assert site.agrees("front")


def test_stray_reports_are_complained_of(site, front):
    site.publish(Publication("up/0123456789", b"hello"))
    site.publish(Publication(f"up/{front.peer.id}", b"\x02 from the future"))
    site.settle()
    assert "unknown door" in site.complaints[0]
    assert "upgrade" in site.complaints[1]


def test_a_code_is_read_however_it_is_typed_and_a_slip_is_caught():
    code = PairingCode.of("0123456789", bytes(range(32)))
    text = str(code)
    for typed in text.lower(), text.replace("-", " "), f" {text}\n", text.replace("O", "0"):
        assert PairingCode.parse(typed) == code
    slips = [text[:n] + ("B" if c == "A" else "A") + text[n + 1 :] for n, c in enumerate(text)]
    for typed in *slips, text[:-1], "", "é", text * 2:
        with pytest.raises(FleetError, match="mistyped"):
            PairingCode.parse(typed)


_STEPS = ["enrol", "remove", "edit", "regroup", "door", "hub", "restart", "away", "replay", "lose"]


@settings(max_examples=20)
@given(st.lists(st.tuples(st.sampled_from(_STEPS), st.integers(0, 999)), min_size=20, max_size=60))
def test_whatever_the_order_nobody_goes_back_and_the_door_ends_in_step(small_bundle, steps):
    folder = Path(tempfile.mkdtemp())
    site = Site(folder, small_bundle)
    door, roster, versions = site.pair("front", ["a"]), site.roster, {}
    for number, (step, pick) in enumerate(steps):
        ids = [person.id for person in roster.all()]
        groups = [["a"], ["b"], ["a", "b"]][pick % 3]
        if step == "enrol" or not ids:
            site.enrol(f"{number:03}", PAGE_BYTES if pick % 2 else 10, groups=groups)
        elif step == "remove":
            roster.remove(ids[pick % len(ids)], actor="test")
        elif step == "edit":
            roster.update(ids[pick % len(ids)], actor="test", name=f"{number:03}", groups=groups)
        elif step == "regroup":
            site.registry.set_groups("front", groups, actor="test")
        else:
            _disturb(site, door, step, pick)
        for machine in [site.hub] * (pick % 5 > 0) + [door] * (pick % 4):
            site.turn(machine)
        now = {person.id: person.name for person in door.roster.all()}
        assert all(name >= versions.get(i, "") for i, name in now.items())
        versions |= now | {i: "erased" for i in versions if not (i in now or roster.get(i))}

    site.lose = lambda message: False
    site.wait(4)
    assert site.agrees("front")
    assert site.status("front").current
    site.close()
    shutil.rmtree(folder)


def _disturb(site, door, step, pick):
    if step in ("door", "hub"):
        (door if step == "door" else site.hub).restart()
    elif step == "restart":
        site.retained.clear()
    elif step == "away":
        door.online = False
    elif step == "replay":
        for message in site.history[pick % 7 :: 3]:
            site.publish(message)
    else:
        site.lose = lambda message: pick % 2 and (len(site.history) + pick) % 3 == 0
