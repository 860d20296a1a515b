import numpy as np
import pytest

from facegate.runtime import Network
from facegate_trainer.networks.vision import float_detector
from facegate_trainer.tflite.graph import Graph, Op
from facegate_trainer.tflite.rewrite import widen_channels
from scripts.fixtures import MODELS


@pytest.mark.parametrize("shape", [(1, 128, 128, 3), (1, 96, 256, 3)])
def test_a_widened_network_gives_the_same_outputs(shape):
    model = float_detector(MODELS)
    graph = widen_channels(Graph.parse(model), 16)
    sums = [each.outputs[0] for each in graph.body.operators if graph.kind(each) == Op.ADD]
    assert {graph.tensor(index).shape[3] % 16 for index in sums} == {0}
    picture = np.random.default_rng(0).uniform(-1, 1, shape[1:])
    before, after = (Network(each, shape=shape)(picture) for each in (model, graph.finish()))
    for expected, found in zip(before, after, strict=True):
        assert found == pytest.approx(expected, abs=0.01)
