from dataclasses import replace

import pytest

from facegate_trainer.dataset.photos import find_photos
from facegate_trainer.networks.embedder import published_embedder
from facegate_trainer.networks.sources import EMBEDDERS
from facegate_trainer.networks.vision import pack_finder
from facegate_trainer.pipeline.world import quantise_on
from scripts.fixtures import FACES


def test_the_float_form_of_the_standard_network_survives_quantisation(models, capsys):
    if not (models / EMBEDDERS["standard"].file).exists():
        pytest.skip("the standard network is not in build/models")
    embedder = replace(published_embedder("standard", models), int8=None)
    _, parts, error = quantise_on(embedder, pack_finder(models), find_photos(FACES)[::8])
    assert error < 0.15
    assert len(parts["embedder"]) < len(embedder.model) / 2
    assert "in float" not in capsys.readouterr().err
