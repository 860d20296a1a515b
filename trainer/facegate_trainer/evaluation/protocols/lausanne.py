"""The Lausanne protocol's shape (section 4.1 of the first paper), on any folder of people."""

from collections.abc import Sequence

from facegate_trainer.dataset.photos import Photo
from facegate_trainer.evaluation.errors import EvaluationError
from facegate_trainer.evaluation.protocols.experiment import (
    Claims,
    Client,
    Experiment,
    by_person,
    shuffled,
)

# XM2VTS has 200 clients, 25 evaluation impostors and 70 test impostors.
_CLIENTS = 200 / 295
_EVALUATION_IMPOSTORS = 25 / 95
_EVALUATION, _TEST = 0, 1


def lausanne(photos: Sequence[Photo], seed: int = 0, *, set_aside: bool = False) -> Experiment:
    """Clients train, enrol and claim themselves. Each impostor's photos claim every client.

    With `set_aside`, half of the people take no part, so that a head can be trained on them.
    """
    photos_of = by_person(photos)
    if set_aside:
        # From the most photos to the fewest in turn, so that both halves get people with several.
        ranked = sorted(shuffled(photos_of, seed), key=lambda person: -len(photos_of[person]))
        photos_of = {person: photos_of[person] for person in ranked[::2]}
    order = shuffled(photos_of, seed)
    chosen = _choose_clients(order, photos_of)
    others = shuffled(photos_of.keys() - set(chosen), seed)
    cut = max(1, round(len(others) * _EVALUATION_IMPOSTORS))
    evaluation, test = (
        [photo for person in people for photo in photos_of[person]]
        for people in (others[:cut], others[cut:])
    )

    clients, claims = [], []
    for number, person in enumerate(chosen):
        training, *probes = _split(photos_of[person], number)
        clients.append(Client(person, training))
        claims += [Claims.crossed([number], own, group) for group, own in enumerate(probes)]
    everyone = range(len(clients))
    claims += [
        Claims.crossed(everyone, evaluation, _EVALUATION),
        Claims.crossed(everyone, test, _TEST),
    ]
    return Experiment(
        protocol="lausanne",
        photos=photos,
        training=[photo for client in clients for photo in client.enrolment],
        impostors=evaluation,
        clients=clients,
        claims=Claims.joined(claims),
        groups=("evaluation", "test"),
        tested=(_TEST,),
        note="Half of the people are set aside to train the head." if set_aside else "",
    )


def _choose_clients(order: Sequence[str], photos_of: dict[str, list[int]]) -> list[str]:
    """Those with three photos or more, unless they are few: then those with two."""
    wanted = min(round(len(order) * _CLIENTS), len(order) - 2)
    able, barely = ([each for each in order if len(photos_of[each]) >= least] for least in (3, 2))
    chosen = (able if len(able) >= max(2, len(barely) / 4) else barely)[: max(wanted, 0)]
    if len(chosen) < 2:
        raise EvaluationError(
            "an evaluation needs at least four people, two of them with two photos or more. Here "
            f"{len(barely)} of {len(order)} have two",
            "add photos, one folder for each person",
        )
    return sorted(chosen)


def _split(own_photos: list[int], number: int) -> tuple[list[int], list[int], list[int]]:
    """Training, evaluation and test photos.

    Of eight, this takes what configuration I does: the last session's two shots are the test, and
    the earlier sessions' first shots train.
    """
    if len(own_photos) < 4:  # One photo to spare, which clients give to each set in turn.
        return (
            (own_photos[:-1], own_photos[-1:], [])
            if number % 2
            else (own_photos[:-1], [], own_photos[-1:])
        )
    cut = len(own_photos) - max(1, len(own_photos) // 4)
    return own_photos[:cut:2], own_photos[1:cut:2], own_photos[cut:]
