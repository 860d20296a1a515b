"""One small network, a filter over a grid of patches, is exported both as TFLite and as ONNX."""

import csv

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from facegate.formats.toml_io import read_toml
from facegate_trainer.evaluation.systems.onnx_network import OnnxNetwork
from facegate_trainer.networks.own_embedder import Description
from facegate_trainer.networks.sources import default_network
from facegate_trainer.tflite.graph import Graph

FILTERS = np.random.default_rng(0).normal(0.01, 0.01, (2, 8, 8, 3)).astype(np.float32)
DESCRIPTION = """
file = "{}"
size = [32, 40]
colours = "rgb"
mean = [120, 125, 130]
std = 64

[points]
left_eye = [9, 15]
right_eye = [23, 15]
"""


def as_onnx(shape, *, planar=True):
    weights = numpy_helper.from_array(FILTERS.transpose(0, 3, 1, 2), "weights")
    nodes = [
        helper.make_node("Transpose", ["x"], ["t"], perm=[0, 1, 2, 3] if planar else [0, 3, 1, 2]),
        helper.make_node("Conv", ["t", "weights"], ["y"], strides=[8, 8]),
    ]
    x, y = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, size)
        for name, size in (("x", shape), ("y", None))
    )
    graph = helper.make_graph(nodes, "patches", [x], [y], [weights])
    opsets = [helper.make_opsetid("", 13)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()


@pytest.fixture
def describe(tmp_path):
    def describe(file, model):
        (tmp_path / file).write_bytes(model)
        (path := tmp_path / f"{file.rpartition('.')[2]}.toml").write_text(DESCRIPTION.format(file))
        return path

    return describe


@pytest.mark.parametrize(
    ("shape", "planar"),
    [(["n", 3, "h", "w"], True), ([2, 3, 40, 32], True), ([1, 40, 32, 3], False)],
)
def test_an_onnx_network_is_given_the_colours_and_scale_that_it_asks_for(describe, shape, planar):
    model = as_onnx(shape, planar=planar)
    network = OnnxNetwork(model, read_toml(describe("a.onnx", model), Description))
    image = np.random.default_rng(1).integers(0, 255, (40, 32, 3), np.uint8)
    patches = ((image[..., ::-1] - [120, 125, 130]) / 64).reshape(5, 8, 4, 8, 3)
    expected = np.einsum("iyjxc,fyxc->fij", patches, FILTERS).ravel()
    np.testing.assert_allclose(network(image)[0][0], expected, atol=1e-4)


def test_a_network_scores_alike_in_tflite_and_onnx(evaluate, describe, faces, tmp_path):
    graph = Graph()
    x = graph.conv(graph.input(1, 40, 32, 3), FILTERS, np.zeros(2), stride=8)
    lite = describe("a.tflite", graph.finish(graph.reshape(x, 1, 40)))
    other = describe("a.onnx", as_onnx(["n", 3, 40, 32]))
    results = evaluate(faces[0][0].parents[1], "--embedder", lite, "--embedder", other)
    assert (len(results), results["tflite"]["precision"]) == (8 + 7, "float")
    assert all(0 < result["eer"] < 0.35 for result in results.values())
    assert results["onnx"]["network"].startswith("a.onnx (SHA-256 ")
    with (tmp_path / "out" / "scores.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    exact, same, rounded = (
        np.array([float(row[name]) for row in rows]) for name in ("tflite", "onnx", "tflite (int8)")
    )
    np.testing.assert_allclose(same, exact, atol=1e-3)
    assert 1e-4 < np.nanmax(np.abs(rounded - exact)[np.isfinite(exact)]) < 0.05


def test_a_network_of_ours_is_measured_by_name(evaluate, few):
    name = default_network()
    exact, rounded = evaluate(few, "--embedder", name, "--head", "none").values()
    assert (exact["network"], rounded["name"]) == (f"{name}, in float", f"{name} (int8)")
    assert exact["eer"] == rounded["eer"] == 0
    assert exact["threshold"] != rounded["threshold"]


def test_mistakes_are_named(evaluate, describe, few, tmp_path):
    def fails(*options):
        return evaluate(few, "--embedder", *options, fails=True)

    assert "neither TFLite nor ONNX" in fails(describe("a.onnx", b"a checkpoint"))
    assert "takes tensor(float) [1, 3, 64, 64]" in fails(
        describe("a.onnx", as_onnx([1, 3, 64, 64]))
    )
    assert "give a TOML file" in fails(tmp_path / "a.onnx")
    good = describe("a.onnx", as_onnx([1, 3, 40, 32]))
    assert "nobody is left to train" in fails(good, "--train", few)
    assert "--train does not apply" in evaluate(few, "--train", few, fails=True)
