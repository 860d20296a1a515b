"""Every form of the first paper's stepped threshold search (its section 4.2.1, tables 1 to 3)."""

from collections.abc import Mapping, Sequence
from functools import cache, partial

import numpy as np

from facegate.arrays import Floats
from facegate.matching.rules.stepped_search import majority, stepped_threshold
from facegate_trainer.evaluation.protocols.experiment import Experiment
from facegate_trainer.evaluation.results.scored import ThresholdRule

GLOBAL, PER_CLIENT = "global", "per client"
EVALUATION, BOTH = "evaluation seeds", "evaluation and training seeds"
VOTE = "vote"


def search_name(scope: str, seeds: str, step: float | None) -> str:
    return f"{scope}, {seeds}, {VOTE if step is None else f'step {step:g}'}"


class Searches:
    """`scores` are minus the distances. `spreads` gives, for each enrolled client, the distances of
    their training images from each other, which are the training seeds."""

    def __init__(
        self,
        experiment: Experiment,
        scores: Floats,
        spreads: Mapping[int, Floats],
        steps: Sequence[float],
    ) -> None:
        self._experiment, self._scores, self._spreads = experiment, scores, spreads
        self._steps = steps
        self._found = cache(self._search)

    def threshold_rules(self) -> tuple[ThresholdRule, list[ThresholdRule]]:
        """The one that the paper settles on, and all of them."""
        experiment = self._experiment
        # A client's own threshold needs claims on that client outside the tested groups.
        scopes = (
            (GLOBAL, PER_CLIENT) if len(experiment.tested) < len(experiment.groups) else (GLOBAL,)
        )
        forms = [
            ThresholdRule(
                search_name(scope, seeds, step), partial(self._choose, scope, seeds, step)
            )
            for scope in scopes
            for seeds in (EVALUATION, BOTH)
            for step in (*self._steps, None)
        ]
        own = partial(self._choose, GLOBAL, BOTH, None)
        return ThresholdRule(f"the stepped search ({search_name(GLOBAL, BOTH, None)})", own), forms

    def _choose(self, scope: str, seeds: str, step: float | None, group: int) -> Floats:
        found = self._found(scope, seeds, group)
        if step is None:
            return -np.array(list(map(majority, found.tolist())))
        return -found[:, self._steps.index(step)]

    def _search(self, scope: str, seeds: str, group: int) -> Floats:
        """The greatest distance to accept: (clients, steps), or (1, steps) for everyone."""
        experiment, claims = self._experiment, self._experiment.claims
        held_out = np.flatnonzero((claims.group != group) & ~np.isnan(self._scores))
        if scope == GLOBAL:
            return np.array([self._over(held_out, list(self._spreads) if seeds == BOTH else [])])
        found = np.repeat(self._found(GLOBAL, seeds, group), len(experiment.clients), axis=0)
        held_out = held_out[np.argsort(claims.client[held_out], kind="stable")]
        for client, own in enumerate(
            np.split(held_out, np.cumsum(np.bincount(claims.client[held_out])))
        ):
            if not experiment.genuine[own].all():
                found[client] = self._over(own, [client] if seeds == BOTH else [])
        return found

    def _over(self, claims: Floats, seeding: Sequence[int]) -> list[float]:
        distances, genuine = -self._scores[claims], self._experiment.genuine[claims]
        own = np.concatenate([distances[genuine], *(self._spreads[client] for client in seeding)])
        return [stepped_threshold(own, distances[~genuine], step) for step in self._steps]
