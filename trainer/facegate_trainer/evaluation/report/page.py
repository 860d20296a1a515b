"""The report: one HTML file that needs no other, and runs no script."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import jinja2
import numpy as np

from facegate.errors import FaceError
from facegate.files import write_atomic
from facegate.matching.calibration import one_in
from facegate.version import VERSION
from facegate.vision.photos import read_image
from facegate_trainer.dataset.photos import Photo
from facegate_trainer.evaluation.protocols.experiment import Experiment
from facegate_trainer.evaluation.report import charts
from facegate_trainer.evaluation.results.figures import Result
from facegate_trainer.evaluation.results.scored import Scored
from facegate_trainer.evaluation.results.summary import tested_scores

_WORST = 6
_CANDIDATES = 5_000
_THUMBNAIL = 128


class Pair(NamedTuple):
    score: float
    enrolled: Photo
    probe: Photo


class _Section(NamedTuple):
    result: Result
    histogram: str
    impostors: list[Pair]
    genuine: list[Pair]


def percent(rate: float | None) -> str:
    """Two decimals, and more where a small rate would otherwise read as none."""
    if rate is None:
        return "–"
    return (
        f"{100 * rate:.2f}"
        if rate == 0 or abs(rate) >= 1e-3
        else np.format_float_positional(100 * rate, 2, fractional=False)
    )


def describe(
    experiment: Experiment, systems: Sequence[Scored], results: Sequence[Result]
) -> dict[str, Any]:
    """What `write_report` needs to show an experiment."""
    sections, curves, unquantised = [], {}, {}
    for system, result in zip(systems, results, strict=True):
        scores = tested_scores(experiment, system)
        curves[system.name] = scores.det()
        if system.unquantised:
            unquantised[system.name] = tested_scores(experiment, system.unquantised).det()
        worst = (worst_pairs(experiment, system, genuine=kind) for kind in (False, True))
        sections.append(_Section(result, charts.histogram(scores, result.threshold), *worst))
    return {"experiment": experiment, "sections": sections, "det": charts.det(curves, unquantised)}


def worst_pairs(experiment: Experiment, system: Scored, *, genuine: bool) -> list[Pair]:
    """The lowest genuine or the highest impostor scores, one for each pair of people."""
    chosen = experiment.in_test & np.isfinite(system.scores) & (experiment.genuine == genuine)
    claims = np.flatnonzero(chosen)
    merit = system.scores[claims] * (1 if genuine else -1)
    few = np.argpartition(merit, _CANDIDATES)[:_CANDIDATES] if len(merit) > _CANDIDATES else ...
    pairs: dict[frozenset[str], Pair] = {}
    for claim in claims[few][np.argsort(merit[few], kind="stable")]:
        client = experiment.clients[experiment.claims.client[claim]]
        enrolled, probe = (
            experiment.photos[each]
            for each in (client.enrolment[0], experiment.claims.probe[claim])
        )
        pair = Pair(float(system.scores[claim]), enrolled, probe)
        pairs.setdefault(frozenset((client.person, probe.person)), pair)
    return list(pairs.values())[:_WORST]


def write_report(path: Path, source: str, **contents: Any) -> None:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("facegate_trainer.evaluation.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {
        "percent": percent,
        "one_in": one_in,
        "count": "{:,}".format,
        "score": lambda value: "–" if value is None else f"{value:.4g}",
        "figure": lambda value: "–" if value is None else f"{value:.3g}",
        "words": lambda name: name.replace("_", " "),
        "thumbnail": cache(_thumbnail),
    }
    made = datetime.now().astimezone().isoformat(" ", "minutes")
    page = pages.get_template("report.html").render(
        source=source, version=VERSION, made=made, **contents
    )
    write_atomic(path, page.encode(errors="replace"))


def _thumbnail(path: Path) -> str:
    with suppress(FaceError):  # A trial export, or a file of embeddings or scores.
        image = read_image(path)
        scale = _THUMBNAIL / max(image.shape[:2])
        small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        jpeg = cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, 80))[1]
        return charts.data_address("image/jpeg", jpeg.tobytes())
    return ""
