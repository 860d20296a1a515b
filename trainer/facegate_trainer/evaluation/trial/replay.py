"""Replays systems on the features that a door kept, so that all meet the same attempts."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from facegate.matching.representations.pixels import PATCH
from facegate.trial_format import Enrolment, Features, Header, TrialAttempt, feature_key
from facegate_trainer.dataset.photos import Photo
from facegate_trainer.evaluation.errors import EvaluationError
from facegate_trainer.evaluation.features import Acquired, Acquisitions
from facegate_trainer.evaluation.protocols.experiment import Claims, Client, Experiment
from facegate_trainer.evaluation.protocols.labels import Labels
from facegate_trainer.evaluation.systems.system import System
from facegate_trainer.evaluation.trial.analysis import actual


def replay(
    path: Path,
    header: Header,
    attempts: Sequence[TrialAttempt],
    enrolments: Sequence[Enrolment],
    systems: Sequence[System],
    labels: Labels,
) -> tuple[Experiment, list[Acquisitions]]:
    """Each attempt makes the claim that it made, and each genuine one claims everyone else too.

    Someone whose enrolment was not kept in every representation that is needed is enrolled from
    their first granted attempt. Spoofs are left out: no recipe changes the spoof check.
    """
    for system in systems:
        if system.step.kind != "pixels" and system.step != header.representation:
            raise EvaluationError(
                f"{system.name} has another embedder than the door's, so it cannot be replayed"
            )
    kinds = {feature_key(system.step) for system in systems}

    def whole(record: TrialAttempt | Enrolment) -> bool:
        return all(record.features.get(kind) for kind in kinds)

    enrolled = {each.person: each.features for each in enrolments if whole(each)}
    probes = []
    for attempt in sorted(filter(whole, attempts), key=lambda each: each.time.timestamp()):
        if attempt.claimed not in enrolled and (attempt.kind, attempt.outcome) == (
            "genuine",
            "granted",
        ):
            enrolled[attempt.claimed] = attempt.features
        elif attempt.kind != "spoof":
            probes.append(attempt)
    probes = [attempt for attempt in probes if attempt.claimed in enrolled]
    genuine = [attempt for attempt in probes if attempt.kind == "genuine"]
    if len(enrolled) < 2 or len(genuine) < 2:
        raise EvaluationError(
            f"{path} has too few kept features ({' and '.join(sorted(kinds))}) to replay",
            "keep them for two or more people who consent, with further attempts by each",
        )

    client_numbers = {person: number for number, person in enumerate(enrolled)}
    middle = genuine[len(genuine) // 2]
    later = next(place for place, attempt in enumerate(probes) if attempt is middle)
    claims = [
        Claims.crossed(
            range(len(client_numbers))
            if attempt.kind == "genuine"
            else [client_numbers[attempt.claimed]],
            [len(client_numbers) + place],
            int(place >= later),
        )
        for place, attempt in enumerate(probes)
    ]
    photos = [Photo(path, person, person) for person in client_numbers] + [
        Photo(
            path,
            actual(each),
            f"{actual(each)} at {each.time.isoformat(' ', 'seconds')}",
            labels.get(actual(each), {}) | {"kind": each.kind},
        )
        for each in probes
    ]
    experiment = Experiment(
        protocol="replay",
        photos=photos,
        training=range(len(client_numbers)),
        impostors=(),
        clients=[Client(person, [number]) for person, number in client_numbers.items()],
        claims=Claims.joined(claims),
        groups=("the earlier attempts", "the later attempts"),
        tested=(0, 1),
    )
    kept = [*enrolled.values(), *(attempt.features for attempt in probes)]
    seen = {kind: _vectors(path, kept, kind) for kind in kinds}
    # The door's embedder ran in int8, so a float twin differs only from the projection on.
    return experiment, [
        dict.fromkeys(each.networks, seen[feature_key(each.step)]) for each in systems
    ]


def _vectors(path: Path, kept: Sequence[Features], kind: str) -> Sequence[Acquired]:
    sizes = {len(frame) for features in kept for frame in features[kind]}
    size = 2 * PATCH[0] * PATCH[1] if kind == "pixels" else max(sizes)
    if sizes != {size} or size % 2 or not size:
        raise EvaluationError(
            f"the {kind} features in {path} are damaged", "export the trial again"
        )
    return [
        Acquired(np.frombuffer(b"".join(each[kind]), "<f2").reshape(-1, size // 2)) for each in kept
    ]
