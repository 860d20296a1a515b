"""From a system's scores to its figures."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from facegate.arrays import Floats, Integers
from facegate.matching.calibration import one_in
from facegate_trainer.evaluation.errors import EvaluationError
from facegate_trainer.evaluation.metrics.intervals import Bootstrap, EqualError, Interval
from facegate_trainer.evaluation.metrics.rates import Scores, weighted_error
from facegate_trainer.evaluation.protocols.experiment import Experiment
from facegate_trainer.evaluation.protocols.labels import MAX_LABEL_VALUES
from facegate_trainer.evaluation.results.figures import Criterion, Part, Point, Result, SteppedRates
from facegate_trainer.evaluation.results.scored import Scored, ThresholdRule

COST_RATIOS = (0.1, 1.0, 10.0)
_OF_PAIRS = ("pairs", "scores")  # Protocols whose users quote an accuracy.
_TARGET_RATES = (1e-2, 1e-3, 1e-4)


def summarise(experiment: Experiment, systems: Sequence[Scored]) -> list[Result]:
    bootstrap = Bootstrap(len(experiment.people))
    results, equal_errors = [], {}
    for system in systems:
        summary = _Summariser(experiment, system, bootstrap)
        equal_errors[system.name] = summary.equal_errors()
        results.append(summary.result())
    for result in results:
        for condition, own in equal_errors[result.name].items():
            part = result if condition is None else result.conditions[condition]
            part.intervals["eer"] = own.interval
            part.eer_minus = {
                name: own.minus(theirs[condition])
                for name, theirs in equal_errors.items()
                if name != result.name and condition in theirs
            }
    return results


def tested_scores(experiment: Experiment, system: Scored) -> Scores:
    return _split(experiment, system.scores, experiment.in_test & ~np.isnan(system.scores))


def _split(experiment: Experiment, scores: Floats, chosen: Integers) -> Scores:
    genuine = experiment.genuine
    return Scores.of(scores[chosen & genuine], scores[chosen & ~genuine])


@dataclass
class _Summariser:
    """Works out one system's figures. Every `chosen` is a mask over the experiment's claims."""

    experiment: Experiment
    system: Scored
    bootstrap: Bootstrap
    valid: Integers = field(init=False)
    test: Integers = field(init=False)

    def __post_init__(self) -> None:
        self.valid = ~np.isnan(self.system.scores)
        self.test = self.valid & self.experiment.in_test
        for number, name in enumerate(self.experiment.groups):
            if not self._has_both(self.valid & (self.experiment.claims.group == number)):
                raise EvaluationError(
                    f"{self.system.name} could not enrol enough clients to judge the group "
                    f"`{name}` ({_commonest(self.system.unenrolled)})",
                    "use clearer photos, or --no-gates",
                )
        self._own = self.system.own or ThresholdRule(
            "the equal-error point of held-out claims",
            lambda group: self._scores(self._outside(group)).equal_error_threshold(),
        )
        self._accepted, self._threshold, _ = self._decide(self._own)

    def result(self) -> Result:
        experiment, system = self.experiment, self.system
        whole, point = self._part(self.test), self._point(self._accepted, self.test)
        of_claims = experiment.claims.probe if system.probes is None else system.probes
        probes = np.flatnonzero(np.bincount(of_claims[experiment.in_test])).tolist()
        refusals = Counter(system.refused[probe] for probe in probes if probe in system.refused)
        acquired = self.test & np.isfinite(system.scores)
        # Both rates at their limits at once: wider than 95%, and never falsely narrow.
        low, high = np.mean([whole.intervals["far"], whole.intervals["frr"]], axis=0).tolist()
        accuracy = self._accuracy() if experiment.protocol in _OF_PAIRS else None
        return Result(
            name=system.name,
            network=system.network,
            eer=self._scores(self.test).eer(),
            far=point.far,
            frr=point.frr,
            hter=point.hter,
            accuracy=accuracy[0] if accuracy else None,
            threshold=self._threshold,
            threshold_from=self._own.name,
            caution=system.caution,
            intervals=whole.intervals
            | {"hter": (low, high)}
            | ({"accuracy": accuracy[1]} if accuracy else {}),
            protocol=experiment.protocol,
            precision=system.precision,
            genuine=whole.genuine,
            impostor=whole.impostor,
            clients=len(experiment.clients),
            failure_to_enrol=len(system.unenrolled) / len(experiment.clients),
            failure_to_acquire=refusals.total() / len(probes),
            refusals=dict(refusals.most_common()),
            enrolment_refusals=dict(Counter(system.unenrolled.values()).most_common()),
            eer_of_acquired=self._scores(acquired).eer() if self._has_both(acquired) else None,
            identification=system.identification,
            unquantised=self._unquantised(),
            spoof=system.spoof,
            criteria=self._criteria(self.valid, experiment.tested),
            decisions=[self._decision(threshold_rule) for threshold_rule in system.others],
            groups=self._groups(self.valid),
            conditions=dict(self._conditions()),
            labels=self._labels(),
        )

    def equal_errors(self) -> dict[str | None, EqualError]:
        """Of all tested claims (None), and of each condition."""
        experiment = self.experiment
        parts: dict[str | None, Integers] = {None: self.test}
        for name, probes in experiment.conditions.items():
            parts[name] = self.test & experiment.claims_by(probes)
        return {
            name: self.bootstrap.equal_error(
                experiment.pairs.where(chosen), self.system.scores[chosen]
            )
            for name, chosen in parts.items()
            if self._has_both(chosen)
        }

    def _accuracy(self) -> tuple[float, Interval]:
        """LFW's measure: the share of all tested claims that are decided rightly, each group at
        the threshold that errs least on the others. A claim with no score is rejected."""

        def fewest_errors(group: int) -> float:
            scores = self._scores(self._outside(group))
            return scores.least_cost_threshold(len(scores.impostor) / len(scores.genuine))

        experiment = self.experiment
        right = (self._decide(ThresholdRule("", fewest_errors))[0] == experiment.genuine)[
            experiment.in_test
        ]
        pairs = experiment.pairs.where(experiment.in_test)
        return float(right.mean()), self.bootstrap.rate(pairs, right)

    def _unquantised(self) -> Part | None:
        if self.system.unquantised is None:
            return None
        twin = _Summariser(self.experiment, self.system.unquantised, self.bootstrap)
        return twin._part(twin.test)

    def _conditions(self) -> Iterator[tuple[str, Part]]:
        for name, probes in self.experiment.conditions.items():
            chosen = self.valid & self.experiment.claims_by(probes)
            whole = self._criteria(chosen, self.experiment.tested)
            yield name, self._part(chosen & self.test, whole)
            for group, part in self._groups(chosen).items():
                yield f"{name}, {group}", part

    def _groups(self, chosen: Integers) -> dict[str, Part]:
        claims, tested = self.experiment.claims, self.experiment.tested
        return {
            name: self._part(
                chosen & (claims.group == number),
                self._criteria(chosen, [number]) if number in tested and len(tested) > 1 else [],
            )
            for number, name in enumerate(self.experiment.groups)
        }

    def _labels(self) -> dict[str, dict[str, Part]]:
        """By the probe's label."""
        holders: dict[str, dict[str, list[int]]] = {}
        for number, photo in enumerate(self.experiment.photos):
            for label, value in photo.labels.items():
                holders.setdefault(label, {}).setdefault(value.casefold(), []).append(number)
        return {
            label: {
                value: self._part(chosen)
                for value in sorted(values, key=lambda text: (len(text) * text.isdecimal(), text))
                if (chosen := self.test & self.experiment.claims_by(values[value])).any()
            }
            for label, values in holders.items()
            if len(values) <= MAX_LABEL_VALUES and label != "claims"
        }

    def _part(self, chosen: Integers, criteria: Sequence[Criterion] = ()) -> Part:
        genuine, pairs = self.experiment.genuine, self.experiment.pairs
        kinds = {"far": chosen & ~genuine, "frr": chosen & genuine}
        errors = {name: (self._accepted != genuine)[kind] for name, kind in kinds.items()}
        rates = {name: float(wrong.mean()) for name, wrong in errors.items() if len(wrong)}
        return Part(
            genuine=len(errors["frr"]),
            impostor=len(errors["far"]),
            eer=self._scores(chosen).eer() if len(rates) == 2 else None,
            far=rates.get("far"),
            frr=rates.get("frr"),
            intervals={
                name: self.bootstrap.rate(pairs.where(kinds[name]), errors[name]) for name in rates
            },
            criteria=list(criteria),
        )

    def _criteria(self, chosen: Integers, groups: Sequence[int]) -> list[Criterion]:
        masks = [self.experiment.claims.group == group for group in groups]
        folds = [(chosen & ~mask, chosen & mask) for mask in masks]
        if not all(self._has_both(side) for fold in folds for side in fold):
            return []
        held_out, tested = (
            [self._scores(side) for side in sides] for sides in zip(*folds, strict=True)
        )
        rules: list[tuple[str, Callable[[Scores], float], float]] = [
            ("equal error", Scores.equal_error_threshold, 1.0)
        ]
        rules += [
            (
                f"least WER, R = {ratio:g}",
                partial(Scores.least_cost_threshold, cost_ratio=ratio),
                ratio,
            )
            for ratio in COST_RATIOS
        ]
        fewest = min(len(scores.impostor) for scores in held_out + tested)
        rules += [
            (f"FAR {one_in(rate)}", partial(Scores.far_threshold, rate=rate), 1.0)
            for rate in _TARGET_RATES
            if fewest * rate >= 1
        ]
        return [
            Criterion(
                name,
                *(_pool(tested, list(map(rule, basis)), ratio) for basis in (held_out, tested)),
            )
            for name, rule, ratio in rules
        ]

    def _decision(self, threshold_rule: ThresholdRule) -> SteppedRates:
        accepted, _, development = self._decide(threshold_rule)
        return SteppedRates(threshold_rule.name, development, self._point(accepted, self.test))

    def _decide(self, threshold_rule: ThresholdRule) -> tuple[Integers, float | None, Point]:
        """Each claim's verdict, the threshold if there is just one, and the errors where it was
        set. A group that is not tested is judged at the thresholds that it set itself."""
        claims, scores = self.experiment.claims, self.system.scores
        accepted = np.zeros(len(claims), bool)
        used, held_out = [], []
        for group in self.experiment.tested:
            used.append(np.broadcast_to(threshold_rule.choose(group), len(self.experiment.clients)))
            verdicts = np.isfinite(scores) & (scores >= used[-1].astype(np.float64)[claims.client])
            np.copyto(accepted, verdicts, where=(claims.group == group) | ~self.experiment.in_test)
            point = self._point(verdicts, self._outside(group))
            held_out.append((point.far, point.frr, point.hter))
        only = float(used[0][0]) if np.ptp(used) == 0 else None
        return accepted, only, Point(*np.mean(held_out, axis=0).tolist())

    def _point(self, accepted: Integers, chosen: Integers) -> Point:
        genuine = self.experiment.genuine
        far = float(accepted[chosen & ~genuine].mean())
        frr = float((~accepted[chosen & genuine]).mean())
        return Point(far, frr, (far + frr) / 2)

    def _outside(self, group: int) -> Integers:
        chosen: Integers = self.valid & (self.experiment.claims.group != group)
        return chosen

    def _scores(self, chosen: Integers) -> Scores:
        return _split(self.experiment, self.system.scores, chosen)

    def _has_both(self, chosen: Integers) -> bool:
        kinds = self.experiment.genuine[chosen]
        return bool(kinds.any() and not kinds.all())


def _pool(groups: Sequence[Scores], thresholds: Sequence[float], cost_ratio: float) -> Point:
    """The mean over the groups, each at its own threshold, as the second paper reports."""
    rates = [(each.far(at), each.frr(at)) for each, at in zip(groups, thresholds, strict=True)]
    far, frr = np.mean(rates, axis=0).tolist()
    only = thresholds[0] if len(thresholds) == 1 else None
    return Point(far, frr, (far + frr) / 2, weighted_error(far, frr, cost_ratio), only)


def _commonest(reasons: Mapping[int, str]) -> str:
    return ", ".join(f"{count} {why}" for why, count in Counter(reasons.values()).most_common(3))
