"""The table of thresholds, measured on impostors whom the model never saw."""

import math
from typing import NamedTuple

import numpy as np
import scipy.stats
from msgspec.structs import replace

from facegate.arrays import Floats, Integers
from facegate.matching.calibration import Calibration
from facegate.matching.head import Head
from facegate.matching.rules import stack
from facegate_trainer.errors import TrainingError
from facegate_trainer.learning.people import People

ENROLMENT_PHOTOS = 3
MIN_PEOPLE = 5
# Another crowd at another camera gives another rate, so thresholds aim this many times lower.
DEFAULT_MARGIN = 2.0

_RATES = tuple(float(f"{10 ** (power / 4):.3g}") for power in range(-36, -1))
_MAX_PROBES = 20_000
_MAX_TEMPLATES = 1_000
_TEMPLATES_EACH = 3
_MAX_COMPARED = 2_000  # Faces, each with every other.
_PAIR_SHARE = 0.25


def supported_rate(people: int) -> float:
    """The lowest rate that so many people can vouch for: one error in all their ordered pairs.

    More photos of the same people do not help, since look-alikes stay alike in every photo.
    """
    return min(rate for rate in _RATES if rate * people * (people - 1) >= 1)


class _ScoredPeople(NamedTuple):
    """Some people as templates and as probes, with whose each is."""

    models: Floats
    owners: Integers
    outputs: Floats
    labels: Integers


def calibrate(
    head: Head,
    people: People,
    enrolable: Integers,
    known: tuple[People, Integers] | None = None,
    margin: float = DEFAULT_MARGIN,
) -> Calibration:
    """Enrol each person from those of their faces that are `enrolable`, and try everyone else.

    `known` is the same for the real people whom the head was trained on. Impostors may pass more
    easily as them, and they as impostors, so the strictest of the three pairings holds.
    """
    unseen = _scored_people(head, people, enrolable, first=0)
    enrolled = len(set(unseen.owners.tolist()))
    if enrolled < MIN_PEOPLE:
        raise TrainingError(
            f"setting a threshold needs {MIN_PEOPLE} or more people with a photo fit to enrol, "
            f"besides those trained on, and there are {enrolled}",
            "add photos of more people",
        )
    best = supported_rate(int(math.sqrt(enrolled * len(set(unseen.labels.tolist())))))
    pairings = [(unseen, unseen)]
    if known is not None and known[1].any():
        seen = _scored_people(head, *known, first=people.count)
        pairings += [(unseen, seen), (seen, unseen)]
    tables = [_table(head, *pairing, best, margin) for pairing in pairings]
    same_person = same_person_threshold(head, people, people, 0.01)
    source = f"{people.count:,} people"
    return Calibration(_RATES, tuple(np.max(tables, axis=0).tolist()), best, same_person, source)


def _scored_people(head: Head, people: People, enrolable: Integers, first: int) -> _ScoredPeople:
    """The people are numbered from `first`."""
    groups, labels = _enrolments(people, enrolable), people.labels + first
    probes = _evenly(np.arange(len(labels)), _MAX_PROBES)
    models = stack([head.model(people.vectors[group]) for group in groups])
    owners = labels[[group[0] for group in groups]]
    return _ScoredPeople(models, owners, head.outputs(people.vectors[probes]), labels[probes])


def _table(
    head: Head, probing: _ScoredPeople, enrolled: _ScoredPeople, best: float, margin: float
) -> tuple[float, ...]:
    chunks = np.array_split(probing.outputs, len(probing.outputs) // 500 + 1)
    scores = np.concatenate([head.rule.score(chunk, enrolled.models) for chunk in chunks])
    claimants, claimed = np.broadcast_arrays(probing.labels[:, None], enrolled.owners)
    higher = np.maximum(claimants, claimed)
    pairs = np.minimum(claimants, claimed) * (higher.max() + 1) + higher
    impostor = claimants != claimed
    return fit_thresholds(scores[impostor], pairs[impostor], _RATES, best, margin)


def fit_thresholds(
    scores: Floats,
    pairs: Integers,
    rates: tuple[float, ...],
    best: float,
    margin: float = DEFAULT_MARGIN,
) -> tuple[float, ...]:
    """For each rate, the score that this share of impostors reach. `pairs` says which two people
    each score is between.

    The highest scores come from a few look-alikes, so a raw quantile there is luck. No pair may
    make more than a set share of the accepts, and the lowest rates continue the line that the
    better-measured ones make against the normal deviate.
    """
    order = np.argsort(scores)[::-1]
    scores, ranks = scores[order], _ranks(pairs[order])

    def reached(rate: float) -> float:
        accepts = int(rate * len(scores))
        counted = scores[ranks < max(_PAIR_SHARE * accepts, 1)]
        # A tie is accepted, so step just past the first impostor who must not be.
        return float(np.nextafter(counted[min(accepts, len(counted) - 1)], np.inf))

    join, deviate = min(10 * best, 0.1), scipy.stats.norm.isf
    fitted = np.geomspace(min(10 * join, 0.4), join / 3, 12)
    slope, _ = np.polyfit(deviate(fitted), [reached(rate) for rate in fitted], 1)
    asked = np.array(rates) / margin
    measured = {rate: reached(rate) for rate in set(np.maximum(asked, join).tolist())}
    beyond = deviate(np.minimum(asked, join)) - deviate(join)
    table = np.array([measured[max(rate, join)] for rate in asked]) + slope * beyond
    return tuple(np.maximum.accumulate(table[::-1])[::-1].tolist())


def _ranks(groups: Integers) -> Integers:
    """How many earlier items are of the same group as each."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks


def extend(near: Calibration, far: Calibration) -> Calibration:
    """`near`, carried to lower rates by the tail of `far`, which has more people.

    Impostors at one camera score higher than at many, so that tail is first raised to meet `near`
    where both are well measured.
    """
    if far.best_rate >= near.best_rate:
        return near
    join = 10 * near.best_rate
    raised = np.array(far.thresholds) + max(near.estimate(join) - far.estimate(join), 0)
    thresholds = np.where(
        np.array(_RATES) < join, np.maximum(near.thresholds, raised), near.thresholds
    )
    source = f"{near.source}, and {far.source} for the lowest rates"
    return replace(
        near, thresholds=tuple(thresholds.tolist()), best_rate=far.best_rate, source=source
    )


def no_looser_than(shipped: Calibration, site: Calibration) -> Calibration:
    """A site's own people may raise a threshold, but are too few to be trusted to lower one."""
    return Calibration(
        _RATES,
        tuple(np.maximum(shipped.thresholds, site.thresholds).tolist()),
        min(shipped.best_rate, site.best_rate),
        shipped.same_person_threshold,
        f"the site's {site.source}, and kept no lower than the world model's",
    )


def same_person_threshold(head: Head, impostors: People, repeated: People, rate: float) -> float:
    """The similarity that this share of the `impostors` reach, or lower if that would part more
    than 1 in 100 pairs of one person's photos in `repeated`."""
    similarities, same = _similarities(head, impostors)
    threshold = float(np.quantile(similarities[~same], 1 - rate))
    if repeated.sizes.max() < 2:
        return threshold
    similarities, same = _similarities(head, repeated.where(repeated.sizes[repeated.labels] > 1))
    return min(threshold, float(np.quantile(similarities[same], 0.01)))


def _similarities(head: Head, people: People) -> tuple[Floats, Integers]:
    """Of pairs of these faces, and whether each pair is of one person."""
    rows = np.argsort(people.labels, kind="stable")[:_MAX_COMPARED]
    outputs, labels = head.outputs(people.vectors[rows]), people.labels[rows]
    first, second = np.triu_indices(len(rows), 1)
    return head.rule.similarity(outputs, outputs)[first, second], labels[first] == labels[second]


def _enrolments(people: People, enrolable: Integers) -> list[Integers]:
    """Sets of one person's rows, each spread over their photos, to be enrolled together."""
    groups = []
    for rows in people.members:
        fit = rows[enrolable[rows]]
        count = min(max(len(fit) // ENROLMENT_PHOTOS, 1), _TEMPLATES_EACH, len(fit))
        groups += [_evenly(fit[start::count], ENROLMENT_PHOTOS) for start in range(count)]
    return [groups[index] for index in _evenly(np.arange(len(groups)), _MAX_TEMPLATES)]


def _evenly(rows: Integers, most: int) -> Integers:
    count = min(len(rows), most)
    return rows[np.arange(count) * len(rows) // max(count, 1)]
