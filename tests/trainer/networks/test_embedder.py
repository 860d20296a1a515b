import math

import numpy as np
import pytest
from ai_edge_litert.schema_py_generated import TensorType

from facegate import read_image
from facegate.arrays import unit_length
from facegate.matching.bundle_parts import BundleParts
from facegate.matching.extractor import load_finder
from facegate.matching.representations import load_representation
from facegate.runtime import Network, trace
from facegate_trainer.learning.world_file import WorldFile
from facegate_trainer.networks import espressif
from facegate_trainer.networks.embedder import published_embedder
from facegate_trainer.networks.sources import EMBEDDERS, ModelError
from facegate_trainer.tflite.graph import Graph, Op


@pytest.fixture(scope="module", params=EMBEDDERS)
def network(request, models):
    if not (models / EMBEDDERS[request.param].file).exists():
        pytest.skip(f"the {request.param} network is not in build/models")
    return request.param


@pytest.fixture(scope="module")
def forms(network, models):
    """The step, and the network's parts in float and in int8."""
    embedder = published_embedder(network, models)
    ranges = WorldFile.shipped(network).findings.ranges
    return embedder.step, embedder.pack(None), embedder.pack(ranges)


@pytest.fixture(scope="module")
def found(verifier, faces):
    finder = load_finder(verifier.parts)
    frames = [read_image(person[0]) for person in faces[:6]]
    return [(frame, finder.find(frame)[0]) for frame in frames]


def test_int8_stays_close_to_float_on_faces(forms, found):
    step, *precisions = forms
    exact, rounded = (
        unit_length(np.stack([form.embed(form.crop(*each)) for each in found]))
        for form in (load_representation(step, BundleParts(parts)) for parts in precisions)
    )
    assert np.sum(exact * rounded, axis=1).min() > 0.975


def test_nine_tenths_of_the_work_is_in_int8(forms):
    graph = Graph.parse(forms[2]["embedder"])
    work = {TensorType.INT8: 0, TensorType.FLOAT32: 0}
    for operator in graph.body.operators:
        if graph.kind(operator) in (Op.CONV_2D, Op.DEPTHWISE_CONV_2D):
            weights = graph.body.tensors[operator.inputs[1]]
            places = math.prod(graph.tensor(operator.outputs[0]).shape[1:3])
            work[weights.type] += places * math.prod(weights.shape)
    assert work[TensorType.INT8] > 9 * work[TensorType.FLOAT32]


def test_only_dlib_runs_on_the_mirror_too(network, forms, found, monkeypatch):
    form = load_representation(forms[0], BundleParts(forms[2]))
    crops, run = [], Network.__call__
    monkeypatch.setattr(Network, "__call__", lambda *call: crops.append(call[1]) or run(*call))
    form.embed(form.crop(*found[0]))
    assert len(crops) == (2 if network == "dlib" else 1)


def test_kernels_that_round_otherwise_pass_the_known_answer_test_with_room(forms):
    model, parts = forms[2]["embedder"], BundleParts(forms[2])
    expected, test_input = parts.array("embedder.answer"), parts.array("embedder.question")
    ((plain,),) = trace(model, Graph.parse(model).body.outputs, [test_input[None].astype("f4")])
    error = np.linalg.norm(plain - expected) / np.linalg.norm(expected)
    assert 1.5 * error < parts.array("embedder.tolerance") < 0.5


def test_a_network_that_misses_its_known_answer_is_refused(network, models, monkeypatch):
    if network == "dlib":
        pytest.skip("only Espressif's networks are checked so")
    monkeypatch.setattr(espressif, "_MID_GREY", 100.0)
    with pytest.raises(ModelError, match="wrong answers"):
        published_embedder(network, models)
