"""The BANCA protocol (section 4.1.2 of the second paper), from each photo's `session` label.

People fall into a world, which trains, and the groups g1 and g2, which set each other's
thresholds. Clients enrol under controlled conditions, and are tested under each of three.
"""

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

_GROUPS = ("g1", "g2")
_ENROL, _WORLD = "enrol", "world"
_CONFIGURATIONS = {"controlled": "Mc", "degraded": "Ud", "adverse": "Ua"}
# BANCA's own numbers: four sessions of each condition. Each first one is kept for enrolment.
_NUMBERED = {str(number + 1): tuple(_CONFIGURATIONS)[number // 4] for number in range(12)}
_RESERVED = ("1", "5", "9")


def banca(photos: Sequence[Photo], seed: int = 0) -> Experiment:
    photos_of = by_person(photos)
    groups = _assign_groups(photos, photos_of, seed)
    world = [number for number, photo in enumerate(photos) if groups[photo.person] == _WORLD]
    clients: list[Client] = []
    claims = []
    conditions: dict[str, list[int]] = {name: [] for name in _CONFIGURATIONS.values()}
    for group, name in enumerate(_GROUPS):
        members = [person for person in photos_of if groups[person] == name]
        client_numbers: dict[str, int] = {}
        for person in members:
            if enrolment := [each for each in photos_of[person] if _role(photos[each]) == _ENROL]:
                client_numbers[person] = len(clients)
                clients.append(Client(person, enrolment))
        if not client_numbers:
            raise EvaluationError(
                f"nobody in {name} can enrol", f"give some photos the session `1` or `{_ENROL}`"
            )
        for probe in (each for person in members for each in photos_of[person]):
            if (role := _role(photos[probe])) in _CONFIGURATIONS:
                conditions[_CONFIGURATIONS[role]].append(probe)
                claims.append(
                    Claims.crossed(_claimed(photos[probe], client_numbers), [probe], group)
                )
    if not claims:
        raise EvaluationError("every photo is of an enrolment session", "label some as probes")
    conditions["P"] = sorted(probe for probes in conditions.values() for probe in probes)
    return Experiment(
        protocol="banca",
        photos=photos,
        training=world,
        impostors=world,
        clients=clients,
        claims=Claims.joined(claims),
        groups=_GROUPS,
        tested=(0, 1),
        conditions={name: probes for name, probes in conditions.items() if probes},
    )


def _assign_groups(
    photos: Sequence[Photo], photos_of: dict[str, list[int]], seed: int
) -> dict[str, str]:
    """By the `group` label. Without one, half are the world and the rest alternate."""
    groups = (*_GROUPS, _WORLD)
    if not any("group" in photo.labels for photo in photos):
        turns = (*groups, _WORLD)
        return {person: turns[place % 4] for place, person in enumerate(shuffled(photos_of, seed))}
    assigned = {}
    for person, own_photos in photos_of.items():
        given = {photos[each].labels.get("group", "").casefold() for each in own_photos}
        assigned[person] = given.pop()
        if given or assigned[person] not in groups:
            raise EvaluationError(f"give every photo of {person} one group: g1, g2 or {_WORLD}")
    return assigned


def _role(photo: Photo) -> str | None:
    """`enrol`, the condition that the photo is a probe under, or None if it is not used."""
    session = photo.labels.get("session", "").casefold().lstrip("0")
    if session in (_ENROL, *_CONFIGURATIONS):
        return session
    if session not in _NUMBERED:
        raise EvaluationError(
            f"{photo.name} has {f'the session `{session}`' if session else 'no `session` label'}",
            f"in --labels, give each photo 1 to 12, or {', '.join((_ENROL, *_CONFIGURATIONS))}",
        )
    if session in _RESERVED and photo.labels.get("claims", photo.person) == photo.person:
        return _ENROL if session == "1" else None
    return _NUMBERED[session]


def _claimed(photo: Photo, client_numbers: dict[str, int]) -> list[int]:
    """The one client that a `claims` label names, as in BANCA's informed attacks, or all."""
    if (name := photo.labels.get("claims")) is None:
        return list(client_numbers.values())
    if name not in client_numbers:
        raise EvaluationError(f"{photo.name} claims {name}, who is not a client of its group")
    return [client_numbers[name]]
