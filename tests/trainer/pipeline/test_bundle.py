import shutil

import numpy as np
import pytest
from ai_edge_litert.schema_py_generated import TensorType
from threadpoolctl import threadpool_limits

from facegate import Verifier, read_image
from facegate.errors import BundleError
from facegate.matching.bundle import Bundle
from facegate_trainer.cli.main import main
from facegate_trainer.learning.world_file import SHIPPED
from facegate_trainer.networks import dlib_resnet, sources
from facegate_trainer.networks.sources import DETECTOR, EMBEDDERS, MESH
from facegate_trainer.recipe import RECIPES
from facegate_trainer.tflite.graph import Graph, Op

DLIB = EMBEDDERS["dlib"]
DESCRIPTION = """
file = "network.tflite"
size = [150, 150]
colours = "bgr"
mean = 0
std = 1
unit_length = false

[points]
left_eye = [47.4, 46.4]
right_eye = [100.6, 46.5]
2 = [74.0, 86.3]
"""


@pytest.fixture
def build(models, tmp_path, capsys):
    def run(*options):
        out = tmp_path / "site.fgm"
        status = main(["build", "--out", str(out), "--models", str(models), *map(str, options)])
        printed = capsys.readouterr()
        assert out.exists() == (status == 0)
        return (Bundle.read(out), printed.out) if status == 0 else (None, printed.err)

    return run


@pytest.fixture
def crowd(faces, tmp_path):
    """Everyone but the first four, who are kept to test on."""
    for person in faces[4:]:
        shutil.copytree(person[0].parent, tmp_path / "crowd" / person[0].parent.name)
    return tmp_path / "crowd"


def tells_apart(bundle, faces):
    verifier = Verifier(bundle)
    member, stranger = (
        [verifier.sample(read_image(path)) for path in faces[who][:6]] for who in (1, 2)
    )
    template = verifier.enrol(member[:3])
    return verifier.match(member[3:], template, False) and not verifier.match(
        stranger, template, False
    )


def test_a_build_is_reproducible_and_says_what_it_made(build, bundle_path, bundle_key):
    with threadpool_limits(2):  # The first was built on one thread.
        bundle, printed = build("--no-liveness", "--key", bundle_key)
    assert bundle.data == bundle_path.read_bytes()
    assert not bundle.personal
    for fact in ("Quantisation to int8", "false accepts", "no spoof check"):
        assert fact in printed


@pytest.mark.parametrize("name", ["projection", "bank"])
def test_weights_and_activations_are_int8(verifier, name):
    graph = Graph.parse(verifier.bundle.parts[name])
    inner = [
        op for op in graph.body.operators if graph.kind(op) not in (Op.QUANTIZE, Op.DEQUANTIZE)
    ]
    types = {graph.body.tensors[index].type for op in inner for index in (*op.inputs, *op.outputs)}
    assert types == {TensorType.INT8, TensorType.INT32}


@pytest.fixture
def finder_only(models, tmp_path):
    (few := tmp_path / "few").mkdir()
    for source in (DETECTOR, MESH):
        (few / source.file).symlink_to(models / source.file)
    return few


def test_a_build_fetches_its_network_and_dlib_stays_the_same_embedder(
    build, finder_only, publisher, monkeypatch, faces
):
    monkeypatch.setitem(EMBEDDERS, "dlib", publisher(DLIB, "resnet.dat.bz2"))
    bundle, printed = build("--models", finder_only, "--network", "dlib", "--no-liveness")
    assert "on the dlib network" in printed
    assert bundle.embedder == "0cec4431c238567bebd0ba5250026a36"  # As 0.1.0's templates say.
    assert tells_apart(bundle, faces)


def test_a_build_never_falls_back_to_a_weaker_network(
    build, models, finder_only, publisher, monkeypatch
):
    (finder_only / DLIB.file).symlink_to(models / DLIB.file)
    monkeypatch.delenv("FACEGATE_NETWORK")
    monkeypatch.setitem(EMBEDDERS, "standard", publisher(EMBEDDERS["standard"], "missing"))
    _, message = build("--models", finder_only, "--no-liveness")
    assert f"could not fetch {EMBEDDERS['standard'].file}" in message


def test_missing_spoof_weights_fail_the_build_and_say_where_to_get_them(
    build, models, finder_only, publisher, monkeypatch
):
    (finder_only / DLIB.file).symlink_to(models / DLIB.file)
    monkeypatch.setattr(sources, "LIVENESS", publisher(sources.LIVENESS, "missing"))
    _, message = build("--models", finder_only, "--network", "dlib")
    for remedy in (sources.LIVENESS.origin, str(finder_only), "--no-liveness"):
        assert remedy in message


def test_a_world_model_is_tied_to_its_network(build):
    _, message = build("--network", "standard", "--world", SHIPPED / "small.npz")
    assert "was fitted for the small network" in message


def test_a_network_with_another_hash_is_refused(build, tmp_path):
    (tmp_path / DETECTOR.file).write_bytes(b"something else")
    assert "damaged or is another version" in build("--models", tmp_path)[1]


def test_a_changed_recipe_may_not_borrow_the_shipped_thresholds(build, tmp_path):
    text = (RECIPES / "default.toml").read_text().replace("hidden = 2", "hidden = 4")
    (recipe := tmp_path / "mine.toml").write_text(text)
    assert "give --impostors or --photos" in build("--no-liveness", "--recipe", recipe)[1]


def test_a_site_build_is_personal_and_never_loosens_a_threshold(build, crowd, verifier, faces):
    bundle, printed = build("--no-liveness", "--photos", crowd)
    assert bundle.personal
    assert "personal data" in printed
    assert bundle.parts["centres"] != verifier.bundle.parts["centres"]
    assert bundle.embedder == verifier.bundle.embedder
    assert np.all(np.array(bundle.calibration.thresholds) >= verifier.bundle.calibration.thresholds)
    assert tells_apart(bundle, faces)


def test_people_who_were_trained_on_may_not_set_the_threshold(build, crowd):
    assert "other people" in build("--no-liveness", "--photos", crowd, "--impostors", crowd)[1]


@pytest.fixture
def described(models, tmp_path):
    (tmp_path / "network.tflite").write_bytes(dlib_resnet.rebuild(DLIB.read(models)))
    (path := tmp_path / "network.toml").write_text(DESCRIPTION)
    return path


def test_an_own_embedder_works_and_promises_only_what_was_measured(
    build, described, crowd, verifier, faces
):
    bundle, printed = build("--no-liveness", "--embedder", described, "--photos", crowd)
    assert tells_apart(bundle, faces)
    assert bundle.embedder != verifier.bundle.embedder
    assert len(bundle.parts["embedder"]) < described.with_suffix(".tflite").stat().st_size / 3
    assert "cannot vouch for 1 in 10,000" in printed
    with pytest.raises(BundleError, match="photos of more people"):
        Verifier(bundle, false_accept_rate=1e-4)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[150, 150]", "[112, 112]", "correct `size`"),
        ("left_eye", "left_ear", "`left_ear` is not a landmark"),
        ("std = 1", "std = 0", "`std` must be above zero"),
        ("network.tflite", "network.toml", "not a TFLite model"),
        ("colours", "colors", "did you mean `colours`"),
    ],
)
def test_a_wrong_description_says_what_to_change(build, described, crowd, old, new, message):
    described.write_text(DESCRIPTION.replace(old, new))
    assert message in build("--no-liveness", "--embedder", described, "--photos", crowd)[1]
