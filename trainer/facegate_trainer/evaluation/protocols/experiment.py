"""What a protocol decides: who trains, who enrols, and who claims to be whom."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from facegate.arrays import Integers
from facegate_trainer.dataset.photos import Photo
from facegate_trainer.evaluation.errors import EvaluationError
from facegate_trainer.evaluation.metrics.intervals import Pairs

MAX_CLAIMS = 50_000_000


@dataclass(frozen=True)
class Client:
    """An identity that can be claimed. Here and below, a photo is an index into `photos`."""

    person: str
    enrolment: Sequence[int]


@dataclass(frozen=True)
class Claims:
    """Parallel arrays: the photo `probe[i]` claims to be `client[i]`, in the group `group[i]`."""

    client: Integers
    probe: Integers
    group: Integers

    def __len__(self) -> int:
        return len(self.probe)

    @classmethod
    def crossed(cls, clients: Sequence[int], probes: Sequence[int], group: int) -> Self:
        """Every probe claims every client."""
        _limit(len(clients) * len(probes))
        return cls(
            np.tile(np.array(clients, np.int32), len(probes)),
            np.repeat(np.array(probes, np.int32), len(clients)),
            np.full(len(clients) * len(probes), group, np.uint16),
        )

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        kept, total = [], 0
        for part in parts:
            _limit(total := total + len(part))
            kept.append((part.client, part.probe, part.group))
        return cls(*map(np.concatenate, zip(*kept, strict=True)))


def _limit(claims: int) -> None:
    if claims > MAX_CLAIMS:
        raise EvaluationError(
            f"these photos make over {MAX_CLAIMS:,} claims, which is the limit",
            "evaluate fewer people at a time, or choose the claims with --list or --pairs",
        )


@dataclass(frozen=True)
class Experiment:
    """The claims fall into groups. A group is judged at thresholds set on all the other groups."""

    protocol: str
    photos: Sequence[Photo]
    training: Sequence[int]  # What a recipe that learns from photos may learn from.
    impostors: Sequence[int]  # Examples of non-clients, for the rules that keep some.
    clients: Sequence[Client]
    claims: Claims
    groups: Sequence[str]
    tested: Sequence[int]  # The groups that results are of. The rest only set thresholds.
    conditions: Mapping[str, Sequence[int]] = field(default_factory=dict)  # Subsets of the probes.
    gated: bool = True  # Whether enrolment photos must pass the door's stricter gates.
    note: str = ""  # What a reader of the results must know of how the claims were chosen.

    def __post_init__(self) -> None:
        for number, name in enumerate(self.groups):
            kinds = self.genuine[self.claims.group == number]
            if kinds.all() or not kinds.any():
                missing = "impostor" if kinds.any() else "genuine"
                raise EvaluationError(f"the group `{name}` has no {missing} claims", "add some")

    @cached_property
    def people(self) -> dict[str, int]:
        """A number for each person."""
        names = [each.person for each in self.photos] + [each.person for each in self.clients]
        return {name: number for number, name in enumerate(dict.fromkeys(names))}

    @cached_property
    def owners(self) -> Integers:
        """The number of each photo's person."""
        return np.array([self.people[photo.person] for photo in self.photos], np.int32)

    @cached_property
    def pairs(self) -> Pairs:
        claimed = np.array([self.people[client.person] for client in self.clients], np.int32)
        return Pairs(self.owners[self.claims.probe], claimed[self.claims.client])

    @cached_property
    def genuine(self) -> Integers:
        return np.equal(*self.pairs)

    @property
    def tested_names(self) -> list[str]:
        return [self.groups[group] for group in self.tested]

    @cached_property
    def in_test(self) -> Integers:
        return np.isin(np.arange(len(self.groups)), self.tested)[self.claims.group]

    @cached_property
    def untested(self) -> list[int]:
        """The photos of the people who neither make a claim nor are claimed."""
        claiming = np.bincount(self.claims.probe, minlength=len(self.photos)) > 0
        tested = [*self.owners[claiming], *(self.people[each.person] for each in self.clients)]
        return np.flatnonzero(~np.isin(self.owners, tested)).tolist()

    def claims_by(self, probes: Sequence[int]) -> Integers:
        """Marks the claims that these photos make."""
        return np.isin(np.arange(len(self.photos)), probes)[self.claims.probe]


def by_person(photos: Sequence[Photo]) -> dict[str, list[int]]:
    """Each person's photos, in order."""
    photos_of: dict[str, list[int]] = {}
    for number, photo in enumerate(photos):
        photos_of.setdefault(photo.person, []).append(number)
    return photos_of


def shuffled(people: Iterable[str], seed: int) -> list[str]:
    ordered = sorted(people)
    return [
        ordered[place] for place in np.random.default_rng(seed % 2**64).permutation(len(ordered))
    ]
