"""How `threads="auto"` shares out a machine's cores."""

import threading

import pytest

from facegate import Verifier, runtime
from facegate.matching import bundle_parts
from facegate.vision.liveness import SpoofCheck
from tests.support.faces import scene


@pytest.fixture
def load(monkeypatch):
    """Loads a bundle on a machine with so many cores, on which each thread is a full gain."""
    start = runtime._start
    asked = []

    def recording(model, shape=(), **options):
        asked.append(options["num_threads"])
        return start(model, shape, **options)

    def load(path, cores):
        monkeypatch.setattr(bundle_parts, "usable_cores", lambda: cores)
        monkeypatch.setattr(runtime, "_start", recording)
        monkeypatch.setattr(runtime.timeit, "repeat", lambda *_, **__: [1 / asked[-1]])
        return Verifier.load(path, threads="auto")

    return load


@pytest.mark.parametrize(
    ("cores", "embedder", "spoof_check"),
    [(1, 1, False), (2, 1, False), (3, 2, False), (4, 2, True), (16, 4, True)],
)
def test_the_door_is_left_a_core(load, live_bundle_path, cores, embedder, spoof_check):
    parts = load(live_bundle_path, cores).parts
    assert (parts.threads, parts.spoof_check_thread) == (embedder, spoof_check)


def test_with_no_spoof_check_the_embedder_has_its_core(load, bundle_path):
    assert load(bundle_path, 4).parts.threads == 3


def test_threads_that_gain_nothing_are_not_used(load, bundle_path, monkeypatch):
    model = load(bundle_path, 1).bundle.parts["embedder"]
    monkeypatch.setattr(runtime.timeit, "repeat", lambda *_, **__: [1.0])
    assert runtime.fastest_threads(model, 3) == 1


def test_four_cores_give_the_samples_that_one_does(load, live_bundle_path, faces, monkeypatch):
    check, threads = SpoofCheck.__call__, []

    def recording(*arguments):
        threads.append(threading.current_thread())
        return check(*arguments)

    monkeypatch.setattr(SpoofCheck, "__call__", recording)
    frames = [scene(photos[0], 0) for photos in faces[:3]]
    one, four = (list(load(live_bundle_path, cores).track(frames)) for cores in (1, 4))
    for alone, shared in zip(one, four, strict=True):
        assert shared.live_probability == alone.live_probability
        assert shared.vector @ alone.vector > 0.999
    assert threads[0] is threading.current_thread() is not threads[-1]
