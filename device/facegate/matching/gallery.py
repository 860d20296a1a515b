"""One face against many people: the searches for duplicates and better matches, and face alone."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from facegate.arrays import Floats
from facegate.errors import BundleError
from facegate.matching.calibration import Calibration, one_in
from facegate.matching.head import Head
from facegate.matching.match import Match, decide, score_samples
from facegate.matching.rules import stack
from facegate.matching.sample import Sample
from facegate.matching.template import Template

# The chance that a newcomer is taken for anyone at all on the roster.
_FALSE_DUPLICATES = 1e-3
_STRICTER_THAN_THE_DOOR = 0.1
_PAST_TWINS_RATE = 1e-8  # Identical twins' templates score below this rate's threshold.


class Gallery:
    """Many people's models, by ID, in the rows of one matrix so that a search is one product.

    `roster_rate` is the false-accept rate of a search by face alone, and `claim_rate` of a claim.
    """

    def __init__(
        self,
        head: Head,
        calibration: Calibration,
        roster_rate: float,
        claim_rate: float,
        templates: Iterable[tuple[str, Template]],
    ) -> None:
        models = {key: template.model for key, template in templates}
        self._head = head
        self._calibration = calibration
        self.roster_rate, self._claim_rate = roster_rate, claim_rate
        self._keys = list(models)
        self._rows = {key: row for row, key in enumerate(models)}
        self._models = stack(list(models.values()))

    def __len__(self) -> int:
        return len(self._keys)

    def add(self, key: str, template: Template) -> None:
        """Add a person, or replace their template."""
        row = self._rows.setdefault(key, len(self._keys))
        if row == len(self._keys):
            self._keys.append(key)
        height, width = self._models.shape
        if row >= height or len(template.model) > width:
            # Growing by a share of its size keeps a long run of additions linear.
            more = (0, height // 4 + 16), (0, max(len(template.model) - width, 0))
            self._models = np.pad(self._models, more, constant_values=np.nan)
        self._models[row] = np.nan
        self._models[row, : len(template.model)] = template.model

    def remove(self, key: str) -> None:
        """Forget a person, if they are here."""
        if (row := self._rows.pop(key, None)) is None:
            return
        last = self._keys.pop()
        if last != key:
            self._keys[row], self._rows[last] = last, row
            self._models[row] = self._models[len(self._keys)]
        self._models[len(self._keys)] = np.nan

    def duplicate(self, template: Template, ignore: str | None = None) -> str | None:
        """Who, apart from `ignore`, already has this face."""
        if not self._keys:
            return None
        outputs = self._head.outputs(template.vectors)
        scores: Floats = self._head.rule.score(outputs, self._models[: len(self)]).mean(axis=0)
        if ignore in self._rows:
            scores[self._rows[ignore]] = -np.inf
        return self._keys[scores.argmax()] if scores.max() >= self.recognised else None

    @property
    def recognised(self) -> float:
        """The score at which a face is taken to be someone's here, though nobody claimed so."""
        rate = min(
            _FALSE_DUPLICATES / max(len(self), 1), self.roster_rate * _STRICTER_THAN_THE_DOOR
        )
        return self._calibration.estimate(rate)

    def above(self, sample: Sample, score: float) -> Iterator[tuple[str, float]]:
        """Everyone against whom a sample beats a score, with theirs, the best first."""
        if self._keys:
            (scores,) = score_samples(self._head.rule, [sample], self._models[: len(self)])
            (rows,) = np.nonzero(scores > score)
            for row in rows[np.argsort(-scores[rows])]:
                yield self._keys[row], float(scores[row])

    def same_face(self, key: str, template: Template, *, likely: bool) -> bool:
        """Whether `key` has a template's face, and not merely its twin's.

        One person on two days scores as twins do, so any likeness counts if it is `likely` anyway.
        """
        outputs = self._head.outputs(template.vectors[: template.enrolled])
        score = self._head.rule.score(outputs, self._models[self._rows[key]][None]).mean()
        return bool(score >= self._calibration.estimate(0.01 if likely else _PAST_TWINS_RATE))

    @property
    def rate(self) -> float:
        """Each person's share of the roster's rate, which is never looser than a claim's."""
        return min(self.roster_rate / max(len(self), 1), self._claim_rate)

    @property
    def threshold(self) -> float:
        """The threshold for identification. BundleError if the calibration does not reach it."""
        rate, calibration = self.roster_rate, self._calibration
        most = int(rate / calibration.best_rate * (1 + 1e-9))
        if len(self) > most:
            raise BundleError(
                f"face alone holds {one_in(rate)} false accepts for at most {most} people with "
                f"this bundle, and {len(self)} are enrolled",
                "use cards or PINs, or calibrate the bundle on more people",
            )
        return calibration.threshold(self.rate)

    def identify(
        self, samples: Sequence[Sample], liveness: bool = True
    ) -> tuple[str | None, Match]:
        """Who this is, or None, with the best match. A face that fits two people is refused."""
        threshold = self.threshold
        if not self._keys:
            return None, decide(samples, [-np.inf], threshold, liveness=liveness)
        scores = score_samples(self._head.rule, samples, self._models[: len(self)])
        best = scores.min(axis=0).argmax()
        match = decide(samples, scores[:, best].tolist(), threshold, liveness=liveness)
        if match.accepted and np.count_nonzero(scores.mean(axis=0) >= threshold) == 1:
            return self._keys[best], match
        return None, replace(match, accepted=False)
