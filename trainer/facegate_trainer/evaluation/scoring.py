"""Puts one system through an experiment: train, enrol, and score every claim."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import takewhile
from threading import Event
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from facegate.arrays import Floats, Integers
from facegate.matching.rules import stack
from facegate.matching.rules.mean_l1 import MeanL1
from facegate.matching.template import as_stored
from facegate_trainer.errors import TrainingError
from facegate_trainer.evaluation.errors import EvaluationError
from facegate_trainer.evaluation.features import Acquired, Acquisitions
from facegate_trainer.evaluation.protocols.experiment import Experiment
from facegate_trainer.evaluation.results.scored import Scored, ThresholdRule
from facegate_trainer.evaluation.results.searches import Searches
from facegate_trainer.evaluation.systems.system import Matcher, System, TrainingFaces
from facegate_trainer.learning.people import People
from facegate_trainer.progress import announce, progress

_PROBES_AT_ONCE = 128
_WORTH_CROSSING = 4  # Every probe meets every client if that is at most this much more work.

_Pace = Callable[[Iterable[Any], str], Iterable[Any]]  # Goes through the items of a named stage.


def score(experiment: Experiment, system: System, acquisitions: Acquisitions) -> Scored:
    main = next(iter(acquisitions.values()))
    learning = TrainingFaces(
        partial(_training, experiment, main, experiment.training),
        partial(_impostors, experiment, main),
        partial(_training, experiment, main, experiment.untested),
    )
    announce(f"Preparing {system.name}")
    try:
        matchers = system.fit(learning)
    except TrainingError as error:
        raise TrainingError(f"cannot train {system.name}: {error.cause}", error.remedy) from None

    def run(precision: str, pace: _Pace) -> Scored:
        return _Scoring(
            experiment, system, matchers[precision], acquisitions[precision], pace
        ).scored(precision)

    first, *others = acquisitions
    abandoned = Event()

    def quietly(items: Iterable[Any], _: str) -> Iterable[Any]:
        return takewhile(lambda _: not abandoned.is_set(), items)

    # The float twin runs on another core, and must not outlast an error or Ctrl-C here.
    with threadpool_limits(1), ThreadPoolExecutor(1) as pool:
        twins = [pool.submit(run, precision, quietly) for precision in others]
        try:
            return replace(run(first, progress), unquantised=twins[0].result() if twins else None)
        finally:
            abandoned.set()


def _training(experiment: Experiment, seen: Sequence[Acquired], photos: Sequence[int]) -> People:
    if (people := _people(experiment, seen, photos)) is None:
        raise TrainingError("the protocol leaves it no usable photos to learn from", "add people")
    return people


def _impostors(experiment: Experiment, seen: Sequence[Acquired]) -> People | None:
    return _people(experiment, seen, sorted({*experiment.impostors} - {*experiment.training}))


def _people(
    experiment: Experiment, seen: Sequence[Acquired], photos: Sequence[int]
) -> People | None:
    found = {photo: vectors for photo in photos if (vectors := seen[photo].vectors) is not None}
    if not found:
        return None
    owners = np.repeat(experiment.owners[list(found)], list(map(len, found.values())))
    return People.of(np.concatenate(list(found.values())), owners)


class _Scoring:
    """Enrols the clients and scores the claims, with one matcher."""

    def __init__(
        self,
        experiment: Experiment,
        system: System,
        matcher: Matcher,
        seen: Sequence[Acquired],
        pace: _Pace,
    ) -> None:
        self._experiment, self._system = experiment, system
        self._matcher, self._acquired, self._pace = matcher, seen, pace
        self._vectors = {
            at: each.vectors for at, each in enumerate(seen) if each.vectors is not None
        }
        self._unenrolled: dict[int, str] = {}

    def scored(self, precision: str) -> Scored:
        system, models = self._system, self._enrol()
        scores, identification = self._score(models)
        own: ThresholdRule | None = None
        others: list[ThresholdRule] = []
        if system.threshold is not None:
            source, value = system.threshold
            own = ThresholdRule(source, lambda _: value)
        elif system.steps and isinstance(rule := self._matcher.rule, MeanL1):
            spreads = {client: rule.spread(model) for client, model in models.items()}
            own, others = Searches(
                self._experiment, scores, spreads, system.steps
            ).threshold_rules()
        refused = {
            at: str(each.refusal) for at, each in enumerate(self._acquired) if each.vectors is None
        }
        return Scored(
            name=system.name,
            precision=precision,
            scores=scores,
            refused=refused,
            unenrolled=self._unenrolled,
            own=own,
            others=others,
            identification=identification,
            caution=system.caution,
            network=system.network,
        )

    def _enrol(self) -> dict[int, Floats]:
        """Each client from those of their photos that pass the gates, rounded as a door stores."""
        experiment, models = self._experiment, {}
        for number, client in enumerate(self._pace(experiment.clients, "Enrolling")):
            fit = [
                self._vectors[photo]
                for photo in client.enrolment
                if photo in self._vectors
                and not (experiment.gated and self._acquired[photo].refusal)
            ]
            if fit:
                models[number] = as_stored(self._matcher.model(as_stored(np.concatenate(fit))))
            else:
                self._unenrolled[number] = str(self._acquired[client.enrolment[0]].refusal)
        if not models:
            reason = self._unenrolled[0].replace("_", " ")
            raise EvaluationError(
                f"nobody could enrol ({experiment.clients[0].person}: {reason})",
                "check that the photos show faces, or try --no-gates",
            )
        return models

    def _score(self, enrolled: dict[int, Floats]) -> tuple[Floats, float | None]:
        """Each claim's score, and the share of clients' probes that score highest as themselves.

        Probes go through in blocks, so memory holds only the scores.
        """
        experiment, claims = self._experiment, self._experiment.claims
        models = stack(list(enrolled.values()))
        rows = np.full(len(experiment.clients), -1, np.int32)
        rows[list(enrolled)] = np.arange(len(enrolled))
        owners = np.array([experiment.people[experiment.clients[at].person] for at in enrolled])
        known = rows[claims.client] >= 0
        scores = np.where(known, np.float32(-np.inf), np.float32(np.nan))
        order = np.flatnonzero(known & experiment.claims_by(list(self._vectors))).astype(np.int32)
        order = order[np.argsort(claims.probe[order], kind="stable")]
        counts = np.bincount(claims.probe[order])
        probes, ends = np.flatnonzero(counts), np.cumsum(counts)
        crossed = len(probes) * len(models) <= _WORTH_CROSSING * len(claims)
        identified = np.full(len(experiment.photos), -1)
        for start in self._pace(range(0, len(probes), _PROBES_AT_ONCE), "Scoring"):
            some = probes[start : start + _PROBES_AT_ONCE]
            block = order[ends[some[0]] - counts[some[0]] : ends[some[-1]]]
            claimed = rows[claims.client[block]]
            needed = np.arange(len(models)) if crossed else np.unique(claimed)
            table = self._table(some, models if crossed else models[needed])
            scores[block] = table[
                np.searchsorted(some, claims.probe[block]), np.searchsorted(needed, claimed)
            ]
            identified[some] = owners[needed[table.argmax(axis=1)]]
        genuine = np.unique(claims.probe[known & experiment.genuine & experiment.in_test])
        right = identified[genuine] == experiment.owners[genuine]
        return scores, float(right.mean()) if crossed and len(right) else None

    def _table(self, probes: Integers, models: Floats) -> Floats:
        """(probes, models). An attempt's score is the lowest of its frames', as at the door."""
        frames = [self._vectors[probe] for probe in probes]
        scores = self._matcher.rule.score(self._matcher.outputs(np.concatenate(frames)), models)
        if not np.isfinite(scores).all():
            raise EvaluationError(
                f"{self._system.name} gives scores that are not numbers",
                "check its network's `mean` and `std`, or lower its recipe's learning rate",
            )
        lowest: Floats = np.minimum.reduceat(scores, np.cumsum([0, *map(len, frames[:-1])]))
        return lowest
