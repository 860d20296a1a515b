import numpy as np
import pytest

from facegate_trainer.errors import TrainingError
from facegate_trainer.tflite.checked import MAX_ERROR, displacement, outputs_of, quantise_checked
from facegate_trainer.tflite.graph import Graph
from facegate_trainer.tflite.quantise import observe, quantise

CHANNELS = 16
BATCHES = list(np.random.default_rng(0).standard_normal((40, 1, 6, 6, CHANNELS), np.float32))


def network(alter=lambda filters, biases: None):
    """Six 1×1 convolutions, each a rotation until `alter` changes it."""
    random = np.random.default_rng(1)
    filters = np.linalg.qr(random.standard_normal((6, CHANNELS, CHANNELS))).Q
    biases = np.zeros((6, CHANNELS))
    alter(filters, biases)
    graph = Graph()
    x = graph.input(*BATCHES[0].shape)
    for weights, bias in zip(filters, biases, strict=True):
        x = graph.conv(x, weights[:, None, None], bias)
    return graph.finish(x)


def checked(model):
    return quantise_checked(model, observe(model, BATCHES), BATCHES)


def test_a_sound_network_is_wholly_quantised():
    result = checked(network())
    assert not result.float_layers
    assert 0 < result.error < 0.05


@pytest.mark.parametrize("size", [0, 1e-12, 1e-7])
def test_idle_filters_with_a_bias_are_quantised_properly(size):
    def idle(filters, biases):
        filters[2, :4] *= size
        biases[2, :4] = (2, -2, 1, 0)

    result = checked(network(idle))
    assert not result.float_layers
    assert result.error < 0.05


def test_layers_that_int8_harms_stay_in_float():
    def one_huge_channel(filters, biases):
        filters[2, 0] *= 1000
        filters[3, :, 0] /= 1000

    model = network(one_huge_channel)
    exact = outputs_of(model, BATCHES)
    plain = quantise(model, observe(model, BATCHES))
    assert displacement(exact, outputs_of(plain, BATCHES)) > 0.5
    result = checked(model)
    assert displacement(exact, outputs_of(result.model, BATCHES)) < MAX_ERROR
    assert 2 <= len(result.float_layers) <= 3


def test_a_network_that_gives_every_face_one_answer_is_refused():
    def constant(filters, biases):
        filters[5], biases[5] = 0, 1

    with pytest.raises(TrainingError, match="distance between two people"):
        checked(network(constant))
