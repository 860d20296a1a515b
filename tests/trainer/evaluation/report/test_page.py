import base64
import re
from datetime import datetime

import numpy as np

from facegate_trainer.evaluation.metrics.rates import Scores
from facegate_trainer.evaluation.report import charts


def test_a_system_with_no_errors_has_a_curve_inside_the_plot():
    perfect = Scores.of(np.arange(10, 30), np.arange(-300, 0))
    image = base64.b64decode(charts.det({"perfect": perfect.det()}).partition(",")[2]).decode()
    frame = re.search(r'<rect x="(.+?)" y="(.+?)" width="(.+?)" height="(.+?)"', image)
    left, top, width, height = map(float, frame.groups())
    path = re.search(r'<path d="([^"]*)" clip-path[^>]*stroke: #0072b2', image)[1]
    x, y = np.reshape(re.findall(r"-?[\d.]+", path), (-1, 2)).astype(float).T
    assert left < x.min() < left + width / 10
    assert top + 0.9 * height < y.max() < top + height


def test_the_page_is_dated_and_folds_several_systems_away(evaluate, tmp_path):
    def page(*names):
        for name in names:
            np.savez(tmp_path / name, genuine=[2, 3, 4, 5], impostor=[0, 1, 2, 3])
        evaluate(*(f"--scores={tmp_path / name}.npz" for name in names))
        return (tmp_path / "out" / "report.html").read_text(encoding="utf-8")

    assert page("a").count('<details class="system" open>') == 1
    several = page(*"abcdef")
    assert several.count('<details class="system">') == 6
    made = datetime.fromisoformat(re.search("<time>(.*)</time>", several)[1])
    assert abs((datetime.now().astimezone() - made).total_seconds()) < 600
