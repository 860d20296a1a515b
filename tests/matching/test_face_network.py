"""A bundle of two networks: the quick one settles clear frames, and the main one the rest."""

from dataclasses import replace

import numpy as np
import pytest

from facegate import Verifier, runtime
from facegate.matching import bundle_parts
from facegate.matching.representations.embedding import Embedding
from facegate.matching.template import Template
from tests.support.faces import blend, scene


@pytest.fixture
def quick(verifier):
    if len(verifier.networks) == 1:
        pytest.skip("the small network's weights are not in build/models")
    return list(verifier.networks.values())[-1]


@pytest.fixture
def runs(monkeypatch):
    """The representation of each embedding that is made."""
    runs, embed = [], Embedding.embed
    monkeypatch.setattr(Embedding, "embed", lambda *given: runs.append(given[0]) or embed(*given))
    return runs


def test_a_clear_member_never_reaches_the_main_network(verifier, quick, faces, templates, runs):
    taken = list(verifier.track(scene(faces[1][3], seed) for seed in range(3)))
    assert verifier.match(taken, templates[1], False).embedders == (quick.embedder,) * 3
    assert runs == [quick.representation] * 3
    refused = verifier.match(taken, templates[2], False)
    assert (refused.accepted, refused.embedders) == (False, (verifier.head.embedder,) * 3)


def test_the_quick_network_neither_denies_nor_accepts_narrowly(verifier, quick, samples, templates):
    member, stranger = samples[1][3], samples[2][0]

    def seen_as(main, other):
        features = main.features | {quick.embedder: other.features[quick.embedder]}
        return verifier.match([replace(main, features=features)], templates[1], False)

    model = templates[1].networks[quick.embedder].model[None]
    between = (blend(verifier, stranger, member, share) for share in np.linspace(0, 1, 100))
    narrow = next(face for face in between if quick.scores([face], model) > verifier.threshold)
    assert seen_as(member, stranger)
    assert not seen_as(stranger, narrow)


def test_scores_are_on_one_scale_of_false_accepts(verifier, quick):
    own, main = quick.entry.calibration, verifier.bundle.calibration
    for rate in 1e-3, 1e-6:
        score = np.interp(own.threshold(rate), *own.scale_to(main))
        assert score == pytest.approx(main.threshold(rate))


def test_a_template_may_lack_either_network(verifier, quick, samples, templates):
    for embedder, part in templates[1].networks.items():
        alone = verifier.template(part.to_bytes())
        match = verifier.match(samples[1][3:5], alone, False)
        assert (match.accepted, match.embedders) == (True, (embedder,) * 2)
        assert not verifier.match(samples[2][:1], alone, False)
        gallery = verifier.gallery([("1", alone.to_bytes()), ("2", templates[2].to_bytes())])
        assert [gallery.identify(samples[who][3:5], False)[0] for who in (1, 2)] == ["1", "2"]
        assert gallery.duplicate(verifier.enrol(samples[1][3:5])) == "1"
        assert list(verifier.extend(alone, samples[1][3:5]).networks) == list(verifier.networks)


def test_a_rebuilt_template_keeps_the_networks_that_the_bundle_has(verifier, quick, templates):
    main, other = templates[1].networks.values()
    old = Template.of([replace(main, bundle="old", embedder="retired"), other])
    assert verifier.rebuild(old.to_bytes()).to_bytes() == other.to_bytes()


def test_float_is_used_where_it_is_faster(verifier, quick, faces, templates, monkeypatch):
    frame, scores = scene(faces[1][3]), []
    for winner in range(2):
        monkeypatch.setattr(bundle_parts, "fastest", lambda *both, winner=winner: both[winner])
        timed = Verifier(verifier.bundle)
        scores.append(timed.match(list(timed.track([frame])), templates[1], False).score)
    assert 0 < abs(scores[0] - scores[1]) < 0.03


@pytest.mark.parametrize(("seconds", "winner"), [(0.8, "float"), (0.98, "int8"), (2, "int8")])
def test_only_a_plain_gain_in_time_counts(monkeypatch, seconds, winner):
    monkeypatch.setattr(runtime.timeit, "timeit", lambda each, **_: {"int8": 1}.get(each, seconds))
    assert runtime.fastest("int8", "float") == winner
