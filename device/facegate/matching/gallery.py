"""One face against many people: the search for duplicates, and entry by face alone."""

from collections.abc import Iterable, Sequence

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


class Gallery:
    """Many people's models, by ID, in the rows of one matrix so that a search is one product."""

    def __init__(
        self,
        head: Head,
        calibration: Calibration,
        false_accept_rate: float,
        templates: Iterable[tuple[str, Template]],
    ) -> None:
        models = {key: template.model for key, template in templates}
        self._head = head
        self._calibration = calibration
        self._false_accept_rate = false_accept_rate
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
        door = self._false_accept_rate
        rate = min(_FALSE_DUPLICATES / len(self), door * _STRICTER_THAN_THE_DOOR)
        found = scores.max() >= self._calibration.estimate(rate)
        return self._keys[scores.argmax()] if found else None

    @property
    def threshold(self) -> float:
        """The threshold for identification. BundleError if the calibration does not reach it.

        An impostor has a chance against each person, so each gets a share of the rate.
        """
        rate, calibration = self._false_accept_rate, self._calibration
        most = int(rate / calibration.best_rate * (1 + 1e-9))
        if len(self) > most:
            raise BundleError(
                f"face alone holds {one_in(rate)} false accepts for at most {most} people with "
                f"this bundle, and {len(self)} are enrolled",
                "use cards or PINs, or calibrate the bundle on more people",
            )
        return calibration.threshold(rate / max(len(self), 1))

    def identify(
        self, samples: Sequence[Sample], liveness: bool = True
    ) -> tuple[str | None, Match]:
        """Who this is, or None, with the best match. A face that fits two people is refused."""
        threshold = self.threshold
        if not self._keys:
            return None, decide(samples, -np.inf, threshold, liveness=liveness)
        scores = score_samples(self._head.rule, samples, self._models[: len(self)])
        lowest = scores.min(axis=0)
        match = decide(samples, float(lowest.max()), threshold, liveness=liveness)
        if match.accepted and np.count_nonzero(scores.mean(axis=0) >= threshold) == 1:
            return self._keys[lowest.argmax()], match
        return None, Match(match.score, False, match.live)
