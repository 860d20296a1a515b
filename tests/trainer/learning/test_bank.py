import numpy as np

from facegate.arrays import unit_length
from facegate.runtime import Network
from facegate_trainer.learning.bank import train_with_adam
from facegate_trainer.learning.codebook import codebook
from facegate_trainer.learning.momentum_bank import train_with_momentum
from facegate_trainer.learning.people import People
from facegate_trainer.learning.world_file import WorldFile
from facegate_trainer.recipe import MomentumBank, load_recipe


def test_the_bank_decodes_new_pictures_to_their_own_codewords():
    random = np.random.default_rng(0)
    drawn = WorldFile.shipped("dlib").world.people(63, 9, random)
    vectors = unit_length(drawn.vectors - drawn.vectors.mean(axis=0))
    new = np.arange(len(vectors)) % 9 == 0
    code = codebook(63, 63, random)
    settings = load_recipe("default-dlib").bank
    people = People(vectors[~new].repeat(8, axis=0), drawn.labels[~new].repeat(8))
    bank = Network(train_with_adam(people, code, settings, random).to_tflite())
    outputs = np.concatenate([bank(vector)[0] for vector in vectors[new]])
    distances = np.abs((outputs[:, None] + 1) / 2 - code).sum(axis=2)  # Eq. 7.
    assert np.mean(distances.argmin(axis=1) == np.arange(63)) > 0.9


def people(count, each, width, seed=0):
    random, labels = np.random.default_rng(seed), np.repeat(np.arange(count), each)
    centres = np.random.default_rng(0).normal(size=(count, width))
    return People(
        (centres[labels] + random.normal(0, 0.3, (len(labels), width))).astype("f4"), labels
    )


def test_the_momentum_bank_gives_new_pictures_their_own_codewords():
    code = codebook(20, 31, np.random.default_rng(0))
    settings = MomentumBank(bits=31, hidden=35, epochs=40, batch=128, rate=0.1, momentum=0.9)
    network = Network(train_with_momentum(people(20, 3, 19, seed=1), code, settings).to_tflite())
    outputs = np.concatenate([network(vector)[0] for vector in people(20, 1, 19, seed=2).vectors])
    assert np.abs((outputs + 1) / 2 - code).mean() < 0.1
