"""A whole evaluation, of photos or of doors' trials, from its inputs to its files."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from facegate.trial_format import TrialAttempt, read_export
from facegate.vision.photos import list_photos
from facegate_trainer.dataset.photos import Photo, find_photos
from facegate_trainer.evaluation.errors import EvaluationError
from facegate_trainer.evaluation.features import read_photos
from facegate_trainer.evaluation.metrics.rates import Scores
from facegate_trainer.evaluation.metrics.spoofs import spoofing
from facegate_trainer.evaluation.protocols.experiment import Experiment
from facegate_trainer.evaluation.protocols.labels import labels_by_id
from facegate_trainer.evaluation.report import charts
from facegate_trainer.evaluation.report.output import write_json, write_scores
from facegate_trainer.evaluation.report.page import describe, write_report
from facegate_trainer.evaluation.results.figures import Result
from facegate_trainer.evaluation.results.scored import Scored
from facegate_trainer.evaluation.results.summary import summarise
from facegate_trainer.evaluation.scoring import score
from facegate_trainer.evaluation.systems.system import System
from facegate_trainer.evaluation.trial.analysis import (
    Trial,
    TrialComparison,
    actual,
    analyse_trial,
    by_label,
    compared,
    verdict,
    waiting_times,
)
from facegate_trainer.evaluation.trial.device import by_device
from facegate_trainer.evaluation.trial.replay import replay
from facegate_trainer.progress import announce


def evaluate_photos(
    experiment: Experiment,
    systems: Sequence[System],
    *,
    title: str,
    out: Path,
    models: Path,
    spoofs: Sequence[Path] = (),
    cache: Path | None = None,
) -> list[Result]:
    """`spoofs` are folders of attacks on the spoof check, one for each kind."""
    attacks = {str(folder): _attacks(folder) for folder in spoofs}
    photos = [*experiment.photos, *(photo for each in attacks.values() for photo in each)]
    out.mkdir(parents=True, exist_ok=True)
    by_system = read_photos(photos, systems, models, liveness=bool(attacks), cache=cache)
    scored = []
    for system, acquisitions in zip(systems, by_system, strict=True):
        real = {
            precision: seen[: len(experiment.photos)] for precision, seen in acquisitions.items()
        }
        scored.append(score(experiment, system, real))
        if attacks:
            probabilities = (seen.live_probability for seen in next(iter(acquisitions.values())))
            live, *attacked = (
                [(photo.person, next(probabilities)) for photo in some]
                for some in (experiment.photos, *attacks.values())
            )
            scored[-1] = replace(
                scored[-1], spoof=spoofing(live, dict(zip(attacks, attacked, strict=True)))
            )
    return evaluate_scores(experiment, scored, title=title, out=out)


def evaluate_scores(
    experiment: Experiment, scored: Sequence[Scored], *, title: str, out: Path
) -> list[Result]:
    """Report on claims that are already scored."""
    out.mkdir(parents=True, exist_ok=True)
    results, shown = _publish(experiment, scored, out)
    write_report(out / "report.html", title, **shown)
    return results


def evaluate_trials(
    paths: Sequence[Path],
    systems: Sequence[System],
    out: Path,
    passphrase: Callable[[Path], str],
    labels_file: Path | None = None,
) -> tuple[list[Trial], list[Result]]:
    """Each door's own figures, and those of any systems replayed on the first export's features."""
    exports = [read_export(path, partial(passphrase, path)) for path in paths]
    for path, (_, attempts, _) in zip(paths, exports, strict=True):
        if not attempts:
            raise EvaluationError(f"{path} holds no attempts", "use the door in trial mode first")
    # An attempt counts once, even if it is in an earlier and a later export of one door.
    pooled = {(h.door, each.time, each.claimed): each for h, some, _ in exports for each in some}
    labels = labels_by_id(labels_file, set(map(actual, pooled.values()))) if labels_file else {}
    out.mkdir(parents=True, exist_ok=True)
    results: list[Result] = []
    shown: dict[str, Any] = {}
    crossed: list[TrialComparison] = []
    if systems:
        experiment, by_system = replay(paths[0], *exports[0], systems, labels)
        scored = [score(experiment, *each) for each in zip(systems, by_system, strict=True)]
        results, shown = _publish(experiment, scored, out)
        for system, its in zip(systems, scored, strict=True):
            if system.bundle is not None and system.bundle.id == exports[0][0].bundle:
                crossed = _crossed(experiment, its)
    else:
        write_json(out / "results.json", results)
    parts = [
        (path, header, some)
        for path, (header, attempts, _) in zip(paths, exports, strict=True)
        for some in by_device(attempts)
    ]
    trials = [analyse_trial(header, some, crossed, labels) for _, header, some in parts]
    together = by_label(list(pooled.values()), labels)
    write_json(out / "trials.json", {"trials": trials, "labels": together})
    if len(trials) == 1:
        write_json(out / "trial.json", trials[0])
    else:
        (out / "trial.json").unlink(missing_ok=True)  # An earlier run's.
    doors = [
        {"file": path.name, "trial": trial, **_trial_charts(trial, some, crossed)}
        for trial, (path, _, some) in zip(trials, parts, strict=True)
    ]
    title = f"the trial at {', '.join(dict.fromkeys(trial.door for trial in trials))}"
    write_report(out / "report.html", title, doors=doors, labels=together, **shown)
    return trials, results


def _trial_charts(
    trial: Trial, attempts: Sequence[TrialAttempt], crossed: list[TrialComparison]
) -> dict[str, str | None]:
    genuine, staged = (
        compared([each for each in attempts if each.kind == kind])
        for kind in ("genuine", "impostor")
    )
    scores = Scores.of(
        *(np.array([each.score for each in some]) for some in (genuine, staged + crossed))
    )
    waits = waiting_times(attempts)
    return {
        "verdict": verdict(trial),
        "histogram": charts.histogram(scores, trial.recommendation.threshold) if genuine else None,
        "waiting": charts.waiting(waits) if waits else None,
    }


def _publish(
    experiment: Experiment, scored: Sequence[Scored], out: Path
) -> tuple[list[Result], dict[str, Any]]:
    """Write results.json and scores.csv, and return the results with what the report shows."""
    announce("Working out the error rates")
    results = summarise(experiment, scored)
    announce("Writing the report")
    write_json(out / "results.json", results)
    write_scores(out / "scores.csv", experiment, scored)
    return results, describe(experiment, scored, results)


def _attacks(folder: Path) -> list[Photo]:
    """A folder of people, or one of loose photos, which are then taken to be unrelated."""
    loose = list_photos(folder) if folder.is_dir() else []
    return [Photo(path, path.name) for path in loose] or find_photos(folder)


def _crossed(experiment: Experiment, scored: Scored) -> list[TrialComparison]:
    """The impostor comparisons that the replay added to those that testers staged."""
    names = list(experiment.people)
    members = [
        at for at, photo in enumerate(experiment.photos) if photo.labels.get("kind") == "genuine"
    ]
    added = experiment.claims_by(members) & ~experiment.genuine
    rows = zip(*experiment.pairs.where(added), scored.scores[added].tolist(), strict=True)
    return [
        TrialComparison(names[actual], names[claimed], value) for actual, claimed, value in rows
    ]
