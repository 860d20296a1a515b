"""Real bundles, really installed at doors."""

import subprocess
import sys

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec.structs import replace

from facegate import Verifier, read_image
from facegate.fleet.door import bundle_sync
from facegate.matching.bundle import Bundle
from facegate.operations import bundles
from facegate.records.faces.enrolment import Enroller
from facegate.signing import site_key
from tests.support.fleet import Site


@pytest.fixture(scope="module")
def samples(verifier, faces):
    return [[verifier.sample(read_image(photo)) for photo in faces[n][:4]] for n in (1, 2)]


@pytest.fixture
def site(tmp_path, verifier, samples):
    site = Site(tmp_path, verifier.bundle, bundle_sync.install)
    Enroller(site.roster, verifier).enrol("Alice", samples[0][:3], actor="test")
    yield site
    site.close()


def retrained(bundle, key):
    return Bundle.sign(replace(bundle.manifest, notes={"again": True}), bundle.parts, key)


def recognises(door, name, sample):
    verifier = Verifier(door.roster.bundles.current())
    template = verifier.template(door.roster.template(door.roster.named(name).id))
    return verifier.match([sample], template, liveness=False).accepted


def test_doors_follow_an_update_and_a_rollback_sent_once_for_all(site, samples, bundle_key):
    doors, first = [site.pair("front"), site.pair("back")], site.roster.bundles.current()
    site.settle()
    bundles.install(site.roster, retrained(first, site_key(bundle_key)), actor="test")
    assert site.settle() < 1.1 * len(first.data)
    for door in doors:
        assert door.roster.bundles.current_id == site.roster.bundles.current_id != first.id
        assert recognises(door, "Alice", samples[0][3])
    assert not any(topic.startswith("bundle/") for topic in site.retained)

    bundles.rollback(site.roster, actor="test")
    site.settle()
    assert doors[0].roster.bundles.current_id == first.id
    assert site.agrees("front")


def test_a_door_refuses_another_signer_until_its_own_root_agrees(site, samples):
    door = site.pair("front")
    site.settle()
    other = retrained(site.roster.bundles.current(), Ed25519PrivateKey.generate())
    bundles.install(site.roster, other, actor="test", repin=True)
    Enroller(site.roster).enrol("Bob", samples[1][:3], actor="test")
    site.settle()
    assert "--repin" in site.status("front").problem
    assert recognises(door, "Alice", samples[0][3])
    assert not door.roster.named("Bob").has_template
    assert site.settle() == 0

    bundles.install(door.roster, other, actor="test", repin=True)
    site.settle()
    assert recognises(door, "Bob", samples[1][3])
    assert (site.status("front").current, site.status("front").problem) == (True, None)


def test_a_hub_with_a_damaged_bundle_still_removes_people(site):
    door = site.pair("front")
    site.settle()
    site.roster.bundles.files()[0].write_bytes(b"damaged")
    site.hub.restart()
    blank = site.pair("blank")
    site.settle()
    assert not blank.roster.named("Alice").has_template

    site.roster.remove(site.roster.named("Alice").id, actor="test")
    site.settle()
    assert door.names() == blank.names() == []


def test_the_agent_installs_a_bundle_without_ever_loading_numpy(site, bundle_path):
    script = """if True:
        import sys, pathlib
        from facegate.fleet import service
        from facegate.fleet.door import bundle_sync
        from facegate.records import Roster
        roster = Roster.open(pathlib.Path(sys.argv[1]))
        bundle_sync.install_in_child(roster, pathlib.Path(sys.argv[2]).read_bytes())
        print(roster.bundles.current_id, {"numpy", "cv2"} & set(sys.modules))
        bundle_sync.install_in_child(roster, b"rubbish")
    """
    command = [sys.executable, "-c", script, site.pair("front").state, bundle_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout == f"{site.roster.bundles.current_id} set()\n"
    assert "BundleError: the bundle is not a bundle" in result.stderr


def test_another_face_network_never_costs_a_door_its_own_peoples_faces(
    site, samples, verifier, bundle_key
):
    plain, mixed = site.pair("plain"), site.pair("mixed")
    site.settle()
    Enroller(mixed.roster, verifier).enrol("Visitor", samples[1][:3], actor="test")
    old = verifier.bundle
    step = old.manifest.design.representation
    design = replace(
        old.manifest.design,
        representation=replace(step, options=step.options | {"weights": "other"}),
    )
    other = Bundle.sign(
        replace(old.manifest, design=design, others=()), old.parts, site_key(bundle_key)
    )
    bundles.install(site.roster, other, actor="test", re_enrol=True)
    site.settle()

    assert site.status("plain").current
    assert not plain.roster.named("Alice").has_template
    assert "--re-enrol" in site.status("mixed").problem
    assert recognises(mixed, "Visitor", samples[1][3])
