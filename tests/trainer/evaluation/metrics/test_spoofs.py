from facegate_trainer.evaluation.metrics.spoofs import spoofing


def test_apcer_is_of_the_attack_that_does_best():
    live = [("ann", 0.99), ("ann", 0.5), ("bob", 0.9), ("bob", 0.95), ("bob", None)]
    result = spoofing(live, {"print": [("ann", 0.1)] * 9, "screen": [("ann", 0.9), ("bob", 0.8)]})
    assert (result.apcer, result.bpcer, result.live.unjudged) == (0.5, 0.25, 1)
