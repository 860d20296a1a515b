"""Claims on the real daemon, when more than one person on the roster matches the face."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest

from facegate import read_image
from facegate.daemon.config import DoorConfig, FaceSettings
from facegate.daemon.recognition.decision import Decider
from facegate.records.faces.enrolment import Enroller
from facegate.vault import LogFilter
from tests.conftest import NETWORK
from tests.support.faces import blend, scene


@pytest.fixture
def enrol(roster, verifier):
    def enrol(name, samples, card):
        return Enroller(roster, verifier).enrol(
            name, samples, actor="test", details={"cards": [card]}, allow_duplicate=True
        )

    return enrol


@pytest.fixture
def twin(verifier, cast, enrol):
    """Someone with the card 42, whom Bob resembles enough to pass for."""
    bob = verifier.sample(scene(cast["bob"][3]))
    other = verifier.sample(read_image(cast["stranger"][0]))
    for share in np.linspace(0, 1, 100):
        face = blend(verifier, other, bob, share)
        if verifier.match([bob], verifier.enrol([face]), False).score > verifier.threshold + 0.05:
            return enrol("twin", [face], "42")
    raise AssertionError("no blend of the two resembles Bob")


def test_a_colleague_with_your_card_is_denied_and_only_the_log_says_why(start, roster, cast, twin):
    bob = roster.named("bob").id
    roster.update(bob, actor="test", suspended=True)
    rig = start()
    rig.show(cast["bob"][3])
    assert rig.present("42") == "other_person"
    *_, told = rig.client.check(twin.id, "kiosk:clock")
    rig.show(cast["alice"][3])
    *_, told_of_alice = rig.client.check(twin.id, "kiosk:clock")
    assert told.reason == "no_match"
    assert told == told_of_alice
    assert [rig.until("denied").actor for _ in range(2)] == ["kiosk:clock"] * 2
    assert rig.relay.history == []

    roster.delete_template(bob, actor="test")
    rig.show(cast["bob"][3])
    assert rig.present("42") == "granted"  # So the resemblance was enough.
    rig.stop()
    denials = roster.vault.log.entries(LogFilter(events=("denied",)))
    assert [(each.details["reason"], each.details["other"]) for each in denials] == [
        ("other_person", bob),
        ("other_person", bob),
        ("other_person", roster.named("alice").id),
    ]


def test_a_colleague_whose_template_lacks_the_quick_network_is_noticed(
    roster, verifier, cast, enrol
):
    if len(verifier.networks) == 1:
        pytest.skip("the small network's weights are not in build/models")
    bob, face = roster.named("bob").id, verifier.sample(scene(cast["bob"][3]))
    other = verifier.sample(read_image(cast["stranger"][0]))
    # The quick network takes this twin for Bob outright.
    main = {
        verifier.head.embedder: blend(verifier, other, face, 0.4).features[verifier.head.embedder]
    }
    twin = enrol("twin", [replace(other, features=face.features | main)], "42")
    old = replace(verifier.template(roster.template(bob)), others=())
    roster.adapt(bob, roster.template(bob), old.to_bytes())
    decider = Decider(roster, DoorConfig(face=FaceSettings(liveness=False)))
    assert verifier.match([face], verifier.template(roster.template(twin.id)), False)
    assert decider.decide(twin.id, [face]).other == bob


def test_one_person_enrolled_twice_gets_in_as_either(start, roster, verifier, cast, enrol, twin):
    enrol("alice again", [verifier.sample(read_image(p)) for p in cast["alice"][1:4]], "43")
    with roster.vault.transaction():  # Bob's better template is now an application's.
        user = {"name": "Twin Jones (clock)", "application": "clock", "external_id": "clock:7"}
        roster.store.put(msgspec.structs.replace(roster.named("bob"), **user))
    rig = start()
    rig.show(cast["bob"][3])
    assert rig.present("42") == "granted"
    if len(verifier.networks) == 1:
        pytest.skip("under two names, dlib cannot tell one person from twins, and denies")
    rig.show(cast["alice"][3])
    assert [rig.present(card) for card in ("1234", "43")] == ["granted"] * 2


@pytest.mark.parametrize(
    ("record", "admitted"),
    [
        ({"owner": "hub"}, False),
        ({"owner": "hub", "name": "twin"}, True),
        ({"name": "twin", "external_id": "2"}, False),
        ({"name": "bob (clock)", "application": "clock"}, False),
    ],
)
def test_look_alikes_are_one_person_only_if_their_records_say_so(
    roster, verifier, cast, twin, record, admitted
):
    with roster.vault.transaction():
        roster.store.put(msgspec.structs.replace(twin, external_id="1"))
        roster.store.put(msgspec.structs.replace(roster.named("bob"), **record))
    decider = Decider(roster, DoorConfig(face=FaceSettings(liveness=False)))
    decision = decider.decide(twin.id, [verifier.sample(scene(cast["bob"][3]))])
    assert decision.reason == (None if admitted else "other_person")


def test_an_outmatched_claim_leaves_no_template_to_adapt(roster, verifier, cast, twin):
    decider = Decider(roster, DoorConfig(face=FaceSettings(liveness=False)))
    decision = decider.decide(twin.id, [verifier.sample(scene(cast["bob"][3]))])
    assert (decision.person, decision.template, decision.match.accepted) == (None, None, False)


@pytest.mark.parametrize("rate", ["auto", 1e-3])
def test_a_door_that_sets_no_rate_takes_the_one_that_suits_its_network(roster, rate):
    config = DoorConfig(face=FaceSettings(liveness=False, false_accept_rate=rate))
    default = 1e-5 if NETWORK == "standard" else 1e-4
    assert Decider(roster, config).verifier.false_accept_rate == (
        default if rate == "auto" else rate
    )


def test_a_real_twin_who_is_an_applications_user_cannot_use_the_card(
    roster, verifier, enrol, shared_data
):
    if NETWORK != "standard":
        pytest.skip("these twins were measured on the standard network")
    one, two = (
        [verifier.sample(read_image(path)) for path in sorted((shared_data / name).iterdir())]
        for name in ("muct/247", "muct-twin/248")
    )
    member, user = enrol("Jo Reed", one[:3], "42"), enrol("Mo Reed (clock)", two[:3], "43")
    with roster.vault.transaction():
        roster.store.put(msgspec.structs.replace(user, application="clock"))
    decider = Decider(roster, DoorConfig(face=FaceSettings(liveness=False)))
    assert verifier.match(two[3:], verifier.template(roster.template(member.id)), False)
    assert {decider.decide(member.id, [each]).reason for each in two[3:]} == {"other_person"}
    assert all(decider.decide(member.id, [each]).person for each in one[3:])
