"""One face against many people: the searches for duplicates and better matches, and face alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from facegate.arrays import Floats
from facegate.errors import BundleError
from facegate.matching.calibration import Calibration, one_in
from facegate.matching.face_network import FaceNetwork
from facegate.matching.match import Match, decide
from facegate.matching.rules import stack
from facegate.matching.sample import Sample
from facegate.matching.template import Template

# The chance that a newcomer is taken for anyone at all on the roster.
_FALSE_DUPLICATES = 1e-3
_STRICTER_THAN_THE_DOOR = 0.1
_PAST_TWINS_RATE = 1e-9  # Identical twins' templates were measured to reach nearly 1e-8.
_LOOKALIKE_RATE = 10  # Times a claim's.


class _Models:
    """One network's models of many people, in one matrix so that a search is one product."""

    def __init__(self) -> None:
        self.keys: list[str] = []
        self.rows: dict[str, int] = {}
        self._matrix = stack([])

    @property
    def matrix(self) -> Floats:
        return self._matrix[: len(self.keys)]

    def put(self, key: str, model: Floats) -> None:
        row = self.rows.setdefault(key, len(self.keys))
        if row == len(self.keys):
            self.keys.append(key)
        height, width = self._matrix.shape
        if row >= height or len(model) > width:
            # Growing by a share of its size keeps a long run of additions linear.
            more = (0, height // 4 + 16), (0, max(len(model) - width, 0))
            self._matrix = np.pad(self._matrix, more, constant_values=np.nan)
        self._matrix[row] = np.nan
        self._matrix[row, : len(model)] = model

    def remove(self, key: str) -> None:
        if (row := self.rows.pop(key, None)) is None:
            return
        last = self.keys.pop()
        if last != key:
            self.keys[row], self.rows[last] = last, row
            self._matrix[row] = self._matrix[len(self.keys)]
        self._matrix[len(self.keys)] = np.nan

    def above(self, scores: Floats, floor: float) -> dict[str, float]:
        """Those whose score, of one for each row, is over a floor, the best first."""
        (rows,) = np.nonzero(scores > floor)
        return {self.keys[row]: float(scores[row]) for row in rows[np.argsort(-scores[rows])]}


class Gallery:
    """Many people's templates, by ID, to be searched at once.

    `roster_rate` is the false-accept rate of a search by face alone, and `claim_rate` of a claim.
    """

    def __init__(
        self,
        calibration: Calibration,
        networks: dict[str, FaceNetwork],
        roster_rate: float,
        claim_rate: float,
    ) -> None:
        self._calibration, self._networks = calibration, networks
        self.roster_rate, self._claim_rate = roster_rate, claim_rate
        self._models = {embedder: _Models() for embedder in networks}
        # The people whom each network decides on: those whose templates have no earlier one.
        self._judged: dict[str, set[str]] = {embedder: set() for embedder in networks}

    def __len__(self) -> int:
        return sum(map(len, self._judged.values()))

    def add(self, key: str, template: Template) -> None:
        """Add a person, or replace their template."""
        self.remove(key)
        self._judged[template.embedder].add(key)
        for embedder, part in template.networks.items():
            self._models[embedder].put(key, part.model)

    def remove(self, key: str) -> None:
        """Forget a person, if they are here."""
        for embedder, models in self._models.items():
            models.remove(key)
            self._judged[embedder].discard(key)

    def duplicate(self, template: Template, ignore: str | None = None) -> str | None:
        """Who, apart from `ignore`, already has this face."""
        for embedder, part in template.networks.items():
            for key in self._resembling(part, self.recognised) if self._judged[embedder] else ():
                if key != ignore and key in self._judged[embedder]:
                    return key
        return None

    @property
    def recognised(self) -> float:
        """The score at which a face is taken to be someone's here, though nobody claimed so."""
        rate = _FALSE_DUPLICATES / max(len(self), 1)
        return self._calibration.estimate(min(rate, self.roster_rate * _STRICTER_THAN_THE_DOOR))

    def for_claim(self, template: Template) -> Template:
        """A template less the networks that a look-alike's lacks, since `above` would miss them."""
        parts = template.networks
        gaps = [name for name in parts if len(self._models[name].keys) < len(self)]
        if len(parts) == 1 or not gaps:
            return template
        floor = self._calibration.estimate(self._claim_rate * _LOOKALIKE_RATE)
        # One vector stands for them all, which keeps this to one quick search.
        judges = (
            replace(part, vectors=part.vectors[: part.enrolled].mean(axis=0, keepdims=True))
            for name, part in parts.items()
            if self._judged[name]
        )
        alike = {key for part in judges for key in self._resembling(part, floor)}
        shared = [part for name, part in parts.items() if self._models[name].rows.keys() >= alike]
        return Template.of(shared or [template])

    def above(self, sample: Sample, embedder: str, floor: float) -> dict[str, float]:
        """The people against whom a sample scores over a floor on one network, the best first."""
        if not (models := self._models[embedder]).keys:
            return {}
        return models.above(self._networks[embedder].scores([sample], models.matrix)[0], floor)

    def same_face(self, key: str, template: Template, *, likely: bool) -> bool:
        """Whether `key` has a template's face, and not merely its twin's.

        One person on two days scores as twins do, so any likeness counts if it is `likely` anyway.
        """
        part = next(p for name, p in template.networks.items() if key in self._models[name].rows)
        network, models = self._networks[part.embedder], self._models[part.embedder]
        outputs = network.outputs(part.vectors[: part.enrolled])
        score = network.score(outputs, models.matrix[models.rows[key]][None]).mean()
        return bool(score >= self._calibration.estimate(0.01 if likely else _PAST_TWINS_RATE))

    @property
    def rate(self) -> float:
        """Each person's share of the roster's rate, which is never looser than a claim's."""
        return min(self.roster_rate / max(len(self), 1), self._claim_rate)

    @property
    def threshold(self) -> float:
        """The threshold for identification. BundleError if the calibration does not reach it."""
        most = int(self.roster_rate / self._calibration.best_rate * (1 + 1e-9))
        if len(self) > most:
            raise BundleError(
                f"face alone holds {one_in(self.roster_rate)} false accepts for at most {most} "
                f"people with this bundle, and {len(self)} are enrolled",
                "use cards or PINs, or calibrate the bundle on more people",
            )
        return self._calibration.threshold(self.rate)

    def identify(
        self, samples: Sequence[Sample], liveness: bool = True
    ) -> tuple[str | None, Match]:
        """Who this is, or None, with the best match. A face that fits two people is refused."""
        threshold, keys, columns = self.threshold, [], []
        for embedder, judged in self._judged.items():
            if judged:
                models = self._models[embedder]
                rows = [models.rows[key] for key in judged]
                keys += list(judged)
                columns.append(self._networks[embedder].scores(samples, models.matrix)[:, rows])
        if not keys:
            return None, decide(samples, [-np.inf], threshold, liveness=liveness)
        scores = np.concatenate(columns, axis=1)
        best = scores.min(axis=0).argmax()
        match = decide(samples, scores[:, best].tolist(), threshold, liveness=liveness)
        if match.accepted and np.count_nonzero(scores.mean(axis=0) >= threshold) == 1:
            return keys[best], match
        return None, replace(match, accepted=False)

    def _resembling(self, part: Template, floor: float) -> dict[str, float]:
        """Those against whom one network's vectors score over a floor, on average."""
        network, models = self._networks[part.embedder], self._models[part.embedder]
        scores = network.score(network.outputs(part.vectors), models.matrix)
        return models.above(scores.mean(axis=0), floor)
