import numpy as np

from facegate_trainer.learning.head import train
from facegate_trainer.learning.people import People
from facegate_trainer.networks.representation import pack_representation
from facegate_trainer.recipe import load_recipe


def people(count, each, width, seed=0):
    random, labels = np.random.default_rng(seed), np.repeat(np.arange(count), each)
    centres = np.random.default_rng(0).normal(size=(count, width))
    return People(
        (centres[labels] + random.normal(0, 0.3, (len(labels), width))).astype("f4"), labels
    )


def test_the_bank_and_its_baseline_share_their_lda_vectors(models):
    faces = people(6, 3, 76 * 68)
    faces = People((faces.vectors * 30 + 128).clip(0, 255), faces.labels)
    recipes = map(load_recipe, ("ecoc-2001", "lda-2001"))
    bank, plain = (train(each, pack_representation(each, models).step, faces) for each in recipes)
    assert bank.int8["projection"] == plain.int8["projection"]
    assert bank.int8.keys() - plain.int8.keys() == {"bank", "bank.question", "bank.answer"}
