"""A site moves to a new face network while everyone keeps getting in."""

from dataclasses import replace

import msgspec
import pytest

from facegate import Verifier, read_image
from facegate.errors import BundleError
from facegate.fleet.door import bundle_sync
from facegate.matching.bundle import Bundle
from facegate.operations import bundles
from facegate.records.faces import moving
from facegate.records.faces.enrolment import Enroller
from facegate.signing import site_key
from facegate.vision.doorway import Doorway
from facegate_trainer.pipeline.bundle import keeping
from tests.support.command import Facegate
from tests.support.faces import blend, scene
from tests.support.fleet import Site
from tests.support.web import Console


@pytest.fixture(scope="module")
def stages(live_bundle_path, bundle_key):
    """Before, during and after. The old network is the new one under another name."""
    new, key, change = Bundle.read(live_bundle_path), site_key(bundle_key), msgspec.structs.replace
    design = new.manifest.design
    step = change(design.representation, options=design.representation.options | {"weights": "x"})
    manifest = change(new.manifest, design=change(design, representation=step), others=())
    old = Bundle.sign(manifest, new.parts, key)
    return old, Bundle.sign(*keeping(new.manifest, dict(new.parts), old), key), new


@pytest.fixture(scope="module")
def both(stages):
    return Verifier(stages[1])


@pytest.fixture(scope="module")
def entry(both, faces):
    """The live samples of one entry by a person."""

    def entry(who, seed):
        sample = both.sample(scene(faces[who][0], seed), liveness=False)
        return [replace(sample, live_probability=1.0, doorway=Doorway.VISIBLE)]

    return entry


@pytest.fixture
def site(tmp_path, stages, faces):
    site, old = Site(tmp_path, stages[0], bundle_sync.install), Verifier(stages[0])
    for name, who in ("Alice", 1), ("Bob", 2):
        samples = [old.sample(read_image(photo), liveness=False) for photo in faces[who][:3]]
        Enroller(site.roster, old).enrol(name, samples, actor="test")
    bundles.install(site.roster, stages[1], actor="test")
    yield site
    site.close()


def stored(machine, name):
    return machine.roster.template(machine.roster.named(name).id)


def test_a_hubs_doors_move_people_and_then_the_old_network_can_go(site, stages, both, entry):
    def come_in(door, name, who):
        for seed in range(2):
            before = both.template(data := stored(door, name))
            assert both.match(entry(who, seed), before)
            after = both.adapt(before, entry(who, seed))
            moving.store_adapted(door.roster, door.roster.named(name).id, data, after.to_bytes())
        site.settle()

    front, back, cli = site.pair("front"), site.pair("back"), Facegate(site.roster.state)
    site.settle()
    come_in(front, "Alice", 1)
    assert cli.ok("bundle").out.endswith("so keep the old one.\n  Bob\n")
    assert "1 person has yet to move" in Console(site.roster).text("/settings/bundle")
    assert both.template(stored(site, "Alice")).embedder == stages[0].embedder  # Only offered.
    with pytest.raises(BundleError, match="1 person has no face"):
        bundles.install(site.roster, stages[2], actor="test")

    come_in(back, "Bob", 2)
    assert "the old one can go" in cli.ok("bundle").out
    assert bundles.install(site.roster, stages[2], actor="test")[:2] == (2, 0)
    site.settle()
    new = Verifier(stages[2])
    for machine in site, front, back:
        for name, who, other in ("Alice", 1, 2), ("Bob", 2, 1):
            template = new.template(stored(machine, name))
            assert new.match(entry(who, 5), template)
            assert not new.match(entry(other, 5), template)


def test_one_false_accept_enrols_no_stranger(site, stages, both, entry):
    template, old = both.template(stored(site, "Alice")), stages[0].embedder
    (alice,), (stranger,) = entry(1, 0), entry(3, 0)
    mistaken = [replace(stranger, features=stranger.features | {old: alice.features[old]})]
    for attempt in mistaken, mistaken, entry(1, 1):  # The same entry counts once.
        template = both.gain(template, attempt)
        assert list(template.networks) == [old]
    template = both.gain(template, entry(1, 2))
    assert list(template.networks) == list(both.networks)
    assert not both.match(mistaken, template)


def test_only_a_live_entry_by_a_wide_margin_counts(site, both, entry):
    template = both.template(stored(site, "Alice"))
    (alice,), (stranger,) = entry(1, 0), entry(3, 0)
    between = ([blend(both, stranger, alice, share / 100)] for share in range(100))
    assert both.gain(template, next(each for each in between if both.match(each, template))) is None
    assert both.gain(template, [replace(alice, live_probability=0.1)]) is None


def test_a_hub_takes_no_stale_or_broken_offer(site, stages, both, entry):
    alice, part = site.roster.named("Alice"), both.enrol(entry(3, 0)).networks[stages[2].embedder]
    before = stored(site, "Alice")
    for enrolled, data in (alice.enrolled - 1, part.to_bytes()), (alice.enrolled, b"junk"):
        moving.take_offer(site.roster, alice, moving.Offer(alice.id, enrolled, data))
    assert stored(site, "Alice") == before
    short = replace(part, vectors=part.vectors[:, :7]).to_bytes()
    moving.take_offer(site.roster, alice, moving.Offer(alice.id, alice.enrolled, short))
    with pytest.raises(BundleError, match="2 people have no face"):
        bundles.install(site.roster, stages[2], actor="test")
