"""A field trial's error rates and waiting times, and the threshold that they support."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from facegate.arrays import Floats
from facegate.matching.calibration import one_in
from facegate.trial_format import Header, TrialAttempt
from facegate_trainer.evaluation.metrics.intervals import Share, share
from facegate_trainer.evaluation.metrics.rates import Scores
from facegate_trainer.evaluation.protocols.labels import MAX_LABEL_VALUES, Labels
from facegate_trainer.evaluation.trial.device import Device, describe_device

_UNNAMED = "an unnamed tester"
_UNLABELLED = "(no label)"
_RETRY_SECONDS = 30  # Attempts on one identity that are this close are one visit.
_LIGHT = {"dim (under 70)": 70, "middling (70 to 150)": 150, "bright (over 150)": math.inf}


class TrialComparison(NamedTuple):
    actual: str
    claimed: str
    score: float


class Recommendation(msgspec.Struct):
    threshold: float
    setting: float | None  # The door's `false_accept_rate` that gives it, if the bundle has one.
    proven: bool  # Whether the trial alone shows that it holds the door's false-accept rate.
    false_accepts: Share | None
    false_rejects: Share | None  # Of the genuine attempts that were scored.
    pairs: int  # Of different people, among the impostor comparisons.
    pairs_needed: int  # To prove the door's rate, with no false accept among them.


class LabelGroup(msgspec.Struct):
    """The attempts of the people who share one value of a label."""

    people: int
    turned_away: Share | None
    impostors_admitted: Share | None
    spoofs_admitted: Share | None
    median_seconds: float | None


class Trial(msgspec.Struct, kw_only=True):
    door: str
    recipe: str
    threshold: float
    false_accept_rate: float
    first: str
    last: str
    attempts: int
    people: int
    turned_away: Share | None  # Genuine attempts that did not open the door.
    visits_failed: Share | None  # Visits in which no retry did either.
    impostors_admitted: Share | None  # Of those who were compared with the person claimed.
    impostors_not_compared: dict[str, int]  # The others, by reason.
    unrecognised: int | None  # Faces left out of the export. None if it does not say.
    spoofs_admitted: Share | None
    seconds_to_open: dict[str, float]  # From a visit's first claim.
    reasons: dict[str, int]
    by_light: dict[str, Share]
    labels: dict[str, dict[str, LabelGroup]]
    device: Device
    recommendation: Recommendation


def actual(attempt: TrialAttempt) -> str:
    """Who stood at the door. Unnamed testers count as one person, which widens the intervals."""
    if attempt.kind != "impostor":
        return attempt.claimed
    return attempt.actor if attempt.actor and attempt.actor != attempt.claimed else _UNNAMED


def analyse_trial(
    header: Header,
    attempts: Sequence[TrialAttempt],
    replayed: Sequence[TrialComparison],
    labels: Labels | None = None,
) -> Trial:
    """`replayed` are further impostor comparisons under the door's own bundle."""
    genuine, impostors, spoofs = _by_kind(attempts)
    waits = waiting_times(attempts)
    lit: dict[str, list[TrialAttempt]] = {name: [] for name in _LIGHT}
    for attempt in genuine:
        if (light := attempt.quality.get("brightness")) is not None:
            lit[next(name for name, most in _LIGHT.items() if light < most)].append(attempt)
    failures = Counter(each.reason or each.outcome for each in genuine if each.outcome != "granted")
    percentiles = {"median": 50, "95th percentile": 95, "longest": 100} if waits else {}
    times = sorted((attempt.time for attempt in attempts), key=lambda time: time.timestamp())
    return Trial(
        door=header.door,
        recipe=header.recipe,
        threshold=header.threshold,
        false_accept_rate=header.false_accept_rate,
        first=times[0].isoformat(" ", "minutes"),
        last=times[-1].isoformat(" ", "minutes"),
        attempts=len(attempts),
        people=len({attempt.claimed for attempt in genuine}),
        turned_away=_errors(genuine),
        visits_failed=_errors([visit[-1] for visit in _visits(attempts)]),
        impostors_admitted=_errors(impostors),
        impostors_not_compared=dict(
            Counter(each.reason or each.outcome for each in attempts if not _counts(each))
        ),
        unrecognised=header.unrecognised,
        spoofs_admitted=_errors(spoofs),
        seconds_to_open={name: float(np.percentile(waits, at)) for name, at in percentiles.items()},
        reasons=dict(failures.most_common()),
        by_light={name: errors for name, some in lit.items() if (errors := _errors(some))},
        labels=by_label(attempts, labels or {}),
        device=describe_device(attempts),
        recommendation=_recommend(header, compared(genuine), [*compared(impostors), *replayed]),
    )


def by_label(attempts: Sequence[TrialAttempt], labels: Labels) -> dict[str, dict[str, LabelGroup]]:
    """The rates under each value of each label, which is that of whoever stood at the door."""
    found: dict[str, dict[str, list[TrialAttempt]]] = {}
    names = dict.fromkeys(label for own in labels.values() for label in own)
    for attempt in attempts:
        own = labels.get(actual(attempt), {})
        for label in names:
            found.setdefault(label, {}).setdefault(own.get(label, _UNLABELLED), []).append(attempt)
    return {
        label: {value: _group(values[value]) for value in sorted(values)}
        for label, values in found.items()
        if len(values) <= MAX_LABEL_VALUES
    }


def verdict(trial: Trial) -> str:
    """The recommendation and its confidence, in words."""
    advice, rate = trial.recommendation, one_in(trial.false_accept_rate)
    if advice.threshold == trial.threshold:
        words = f"Keep the threshold at {trial.threshold:.4g}."
    else:
        verb = "Raise" if advice.threshold > trial.threshold else "You may lower"
        words = f"{verb} the threshold from {trial.threshold:.4g} to {advice.threshold:.4g}: " + (
            f"set `false_accept_rate = {advice.setting:g}` in door.toml."
            if advice.setting
            else "the bundle is not calibrated that far, so build one with --photos from this door."
        )
    if advice.false_accepts is None:
        staged = trial.impostors_not_compared or trial.impostors_admitted
        why = "No staged impostor was given a score" if staged else "No impostor was tried"
        return f"{words} {why}, so the trial says nothing of false accepts."
    most = advice.false_accepts.interval[1]
    words += f" With 95% confidence, false accepts there are at most {most:.2%}"
    if advice.proven:
        return f"{words}, which proves {rate}."
    return (
        f"{words}. Proving {rate} takes {advice.pairs_needed:,} pairs of different people, and "
        f"this trial has {advice.pairs:,}."
    )


def compared(attempts: Sequence[TrialAttempt]) -> list[TrialComparison]:
    return [
        TrialComparison(actual(each), each.claimed, each.score)
        for each in attempts
        if each.score is not None
    ]


def waiting_times(attempts: Sequence[TrialAttempt]) -> list[float]:
    """For each visit that opened the door, the seconds from its first claim, retries included."""
    return [
        last.time.timestamp() - visit[0].time.timestamp() + last.seconds
        for visit in _visits(attempts)
        if (last := visit[-1]).outcome == "granted"
    ]


def _by_kind(attempts: Sequence[TrialAttempt]) -> list[list[TrialAttempt]]:
    kinds = "genuine", "impostor", "spoof"
    return [[each for each in attempts if each.kind == kind and _counts(each)] for kind in kinds]


def _counts(attempt: TrialAttempt) -> bool:
    """An impostor whose frames were refused, as frozen or dark, has not tested the matching."""
    if attempt.kind != "impostor" or attempt.outcome == "granted":
        return True
    return attempt.outcome == "denied" and attempt.score is not None


def _group(attempts: Sequence[TrialAttempt]) -> LabelGroup:
    genuine, impostors, spoofs = map(_errors, _by_kind(attempts))
    median = float(np.median(waits)) if (waits := waiting_times(attempts)) else None
    return LabelGroup(len(set(map(actual, attempts))), genuine, impostors, spoofs, median)


def _visits(attempts: Sequence[TrialAttempt]) -> list[list[TrialAttempt]]:
    visits: list[list[TrialAttempt]] = []
    genuine = (attempt for attempt in attempts if attempt.kind == "genuine")
    for attempt in sorted(genuine, key=lambda each: (each.claimed, each.time.timestamp())):
        last = visits[-1][-1] if visits else None
        if (
            last is None
            or last.claimed != attempt.claimed
            or last.outcome == "granted"
            or attempt.time.timestamp() - last.time.timestamp() - last.seconds > _RETRY_SECONDS
        ):
            visits.append([])
        visits[-1].append(attempt)
    return visits


def _errors(attempts: Sequence[TrialAttempt]) -> Share | None:
    """Genuine attempts that were not granted, or staged ones that were."""
    if not attempts:
        return None
    wrong = [(each.outcome == "granted") != (each.kind == "genuine") for each in attempts]
    return share(list(map(actual, attempts)), [each.claimed for each in attempts], np.array(wrong))


def _recommend(
    header: Header, genuine: Sequence[TrialComparison], impostors: Sequence[TrialComparison]
) -> Recommendation:
    """Raise the threshold on any evidence that it is too low. Lower it only on proof."""
    target, threshold, proven = header.false_accept_rate, header.threshold, False
    if impostors:
        scores = Scores.of(_scores(impostors), _scores(impostors))
        threshold = max(threshold, scores.far_threshold(target))
        for margin in (1 / 2, 1 / 4, 0):
            candidate = scores.far_threshold(target * margin)
            if proven := _share(impostors, _scores(impostors) >= candidate).interval[1] <= target:
                threshold = candidate
                break
    return Recommendation(
        threshold=threshold,
        setting=target if threshold == header.threshold else _setting(header, threshold),
        proven=proven,
        false_accepts=_share(impostors, _scores(impostors) >= threshold) if impostors else None,
        false_rejects=_share(genuine, _scores(genuine) < threshold) if genuine else None,
        pairs=len({frozenset(each[:2]) for each in impostors}),
        pairs_needed=math.ceil(math.log(0.025) / math.log1p(-target)),
    )


def _setting(header: Header, threshold: float) -> float | None:
    """The loosest calibrated rate whose threshold is at least this one."""
    table = header.calibration
    rows = zip(table.rates, table.thresholds, strict=False)
    return max(
        (rate for rate, at in rows if rate >= table.best_rate and at >= threshold), default=None
    )


def _scores(comparisons: Sequence[TrialComparison]) -> Floats:
    return np.array([each.score for each in comparisons])


def _share(comparisons: Sequence[TrialComparison], marked: Floats) -> Share:
    return share(
        [each.actual for each in comparisons], [each.claimed for each in comparisons], marked
    )
