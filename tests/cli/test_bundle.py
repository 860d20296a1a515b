"""Changing the bundle, and moving everything to another machine."""

from unittest import mock

import pytest
from msgspec.structs import replace

from facegate.matching.bundle import Bundle
from facegate.signing import site_key
from tests.support.command import Facegate
from tests.support.state import on_disk

PASSPHRASE = "correct horse battery\n"


@pytest.fixture
def remake(bundle_path, bundle_key, tmp_path):
    """Writes the test bundle again, with another manifest or signer."""
    bundle = Bundle.read(bundle_path)

    def remake(name, key=bundle_key, **changes):
        manifest = replace(bundle.manifest, recipe=name, **changes)
        (tmp_path / name).write_bytes(Bundle.sign(manifest, bundle.parts, site_key(key)).data)
        return tmp_path / name

    return remake


@pytest.fixture
def ada(facegate, people):
    facegate.ok("enrol", "Ada", *people[0][:3], "--card", "0012")
    return people[0][3]


def test_an_update_and_a_rollback_rebuild_every_template(facegate, ada, people, remake, state):
    assert "bundle install" in facegate.refused("init", remake("second"))
    assert "no earlier bundle" in facegate.refused("bundle", "rollback")
    assert "Rebuilt 1 template" in facegate.ok("bundle", "install", remake("second")).out
    facegate.ok("verify", "Ada", ada)
    facegate.ok("bundle", "install", remake("third"))
    facegate.ok("enrol", "Bo", *people[1][:3])
    assert "recipe second" in facegate.ok("bundle", "rollback").out
    facegate.ok("verify", "Ada", ada)
    facegate.ok("verify", "Bo", people[1][3])
    assert facegate.run("verify", "Bo", ada).status == 1
    assert len(list(state.glob("bundle-*"))) == 2


def test_an_update_that_fails_changes_nothing(facegate, ada, remake):
    with mock.patch(
        "facegate.records.faces.bundle_store.write_atomic", side_effect=OSError("No space left")
    ):
        facegate.refused("bundle", "install", remake("second"))
    assert "recipe default" in facegate.ok("bundle").out
    facegate.ok("verify", "Ada", ada)


def test_another_face_network_is_refused_until_re_enrolment_is_agreed(
    facegate, ada, remake, verifier
):
    design = verifier.bundle.manifest.design
    step = replace(design.representation, options=design.representation.options | {"weights": "x"})
    other = remake("other", design=replace(design, representation=step), others=())
    assert "Nothing has changed" in facegate.refused("bundle", "install", other)
    facegate.ok("verify", "Ada", ada)
    facegate.ok("bundle", "install", other, "--re-enrol")
    assert "no face enrolled" in facegate.refused("verify", "Ada", ada)
    assert facegate.people()["Ada"]["cards"] == ["0012"]


def test_another_signer_needs_repinning_which_retires_the_old(
    facegate, ada, remake, tmp_path, bundle_path
):
    strangers = remake("new", tmp_path / "new.key")
    assert "pinned key" in facegate.refused("bundle", "install", strangers)
    facegate.ok("bundle", "install", strangers, "--repin")
    facegate.ok("verify", "Ada", ada)
    assert len(facegate.log("--event", "signer_pinned")) == 1
    assert "no earlier bundle" in facegate.refused("bundle", "rollback")
    assert "pinned key" in facegate.refused("bundle", "install", bundle_path)


def test_a_stored_bundle_that_is_changed_or_swapped_is_refused(
    facegate, ada, remake, state, bundle_path
):
    (stored,) = state.glob("bundle-*")
    changed = bytearray(stored.read_bytes())
    changed[len(changed) // 2] ^= 1
    for data in (changed, remake("second").read_bytes()):
        stored.write_bytes(data)
        assert "install it again" in facegate.refused("verify", "Ada", ada)
    facegate.ok("bundle", "install", bundle_path)
    facegate.ok("verify", "Ada", ada)


def test_a_personal_bundle_is_stored_encrypted(state, remake, people):
    facegate, personal = Facegate(state), remake("site", personal=True)
    facegate.ok("init", personal)
    assert personal.read_bytes()[100:132] not in on_disk(state)
    facegate.ok("key", "rotate")
    facegate.ok("enrol", "Ada", people[0][0])
