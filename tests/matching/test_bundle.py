import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from facegate import Verifier, read_image
from facegate.errors import BundleError
from facegate.matching import bundle as bundles
from facegate.matching.bundle import Bundle, Step
from facegate.matching.calibration import Calibration
from facegate.runtime import Network


def resigned(bundle, **changes):
    manifest = replace(bundle.manifest, **changes)
    return Bundle.sign(manifest, bundle.parts, Ed25519PrivateKey.generate())


@given(place=st.integers(0, 300) | st.integers(300, 10**7), bit=st.integers(0, 7))
def test_a_bundle_with_a_changed_byte_is_refused(verifier, place, bit):
    data = bytearray(verifier.bundle.data)
    data[place % len(data)] ^= 1 << bit
    with pytest.raises(BundleError):
        Bundle.parse(bytes(data))


@pytest.mark.parametrize("length", [0, 5, 106, 110, 5000, -1])
def test_a_cut_bundle_is_refused(verifier, length):
    with pytest.raises(BundleError):
        Bundle.parse(verifier.bundle.data[:length])


def test_a_bundle_gives_back_its_file_and_lends_its_networks_uncopied(verifier, bundle_path):
    assert verifier.bundle.data == bundle_path.read_bytes()
    assert verifier.parts.network("mesh")._model is verifier.bundle.parts["mesh"]


def test_parts_that_overlap_are_refused(verifier, monkeypatch):
    index = bundles._Index(verifier.bundle.manifest, {"once": 4, "back": -4, "again": 4})
    encode = bundles.msgspec.json.encode
    monkeypatch.setattr(bundles.msgspec.json, "encode", lambda _: encode(index))
    with pytest.raises(BundleError, match="unreadable index"):
        Bundle.sign(index.manifest, {"once": b"four"}, Ed25519PrivateKey.generate())


def test_another_signer_is_refused(verifier):
    trusted = verifier.bundle.signer
    assert Bundle.parse(verifier.bundle.data, trusted).id == verifier.bundle.id
    with pytest.raises(BundleError, match="not by the trusted key"):
        Bundle.parse(resigned(verifier.bundle).data, trusted)


def test_a_later_format_asks_for_an_upgrade(verifier):
    data = verifier.bundle.data
    with pytest.raises(BundleError, match=r"format 2.*upgrade"):
        Bundle.parse(data[:9] + b"\x02" + data[10:])


@pytest.mark.parametrize("name", ["detector", "mesh", "embedder", "projection", "bank"])
def test_a_runtime_that_returns_zeros_is_caught(verifier, monkeypatch, name):
    run = Network.__call__
    monkeypatch.setattr(Network, "__call__", lambda *call: [0 * each for each in run(*call)])
    with pytest.raises(BundleError, match=f"wrong answers for the {name}"):
        verifier.parts.network(name)


def test_templates_are_rebuilt_for_a_new_bundle_and_never_compared_across(verifier, faces):
    samples = [verifier.sample(read_image(path)) for path in faces[1][:4]]
    old = verifier.enrol(samples[:3])
    newer = Verifier(resigned(verifier.bundle, recipe="newer"))
    with pytest.raises(BundleError, match="another bundle"):
        newer.match(samples[3:], old, liveness=False)
    with pytest.raises(BundleError, match="another bundle"):
        newer.template(old.to_bytes())
    assert newer.match(samples[3:], newer.rebuild(old.to_bytes()), liveness=False).accepted


def test_templates_of_another_embedder_are_not_rebuilt(verifier, faces):
    stored = verifier.enrol([verifier.sample(read_image(faces[1][0]))]).to_bytes()
    design = verifier.bundle.manifest.design
    step = Step(design.representation.kind, design.representation.options | {"weights": "others"})
    other = Verifier(
        resigned(verifier.bundle, design=replace(design, representation=step), others=())
    )
    with pytest.raises(BundleError, match="enrol again"):
        other.rebuild(stored)


def test_thresholds_interpolate_in_the_logarithm_and_stop_where_measurement_did():
    table = Calibration((1e-6, 1e-4, 1e-2), (0.9, 0.5, 0.3), 1e-4, 0.2, "a test")
    assert table.threshold(1e-4) == pytest.approx(0.5)
    assert table.threshold(1e-3) == pytest.approx(0.4)
    assert table.threshold(0.5) == 0.3
    assert table.estimate(1e-5) == pytest.approx(0.7)
    for rate in (1e-5, 0, 1, np.nan):
        with pytest.raises(BundleError):
            table.threshold(rate)
