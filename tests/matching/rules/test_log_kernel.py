import numpy as np
import pytest

from facegate import read_image
from facegate.matching.rules import stack
from facegate.matching.rules.log_kernel import LogKernel


@pytest.mark.parametrize(("count", "gain"), [(1, 0.02), (3, 0), (6, -0.005)])
def test_the_allowance_favours_small_templates_and_leaves_three_faces_alone(
    verifier, faces, count, gain
):
    outputs = np.stack([verifier.sample(read_image(path)).outputs for path in faces[1][:6]])
    options = verifier.bundle.manifest.design.rule.options
    scores = []
    for allowance in (0, 0.03):
        rule = LogKernel(verifier.parts, **options | {"allowance": allowance})
        scores.append(rule.score(outputs, stack([rule.enrol(outputs[:count])])))
    assert scores[1] - scores[0] == pytest.approx(np.full((6, 1), gain), abs=1e-5)
