"""MUCT and ORL, labelled so that they can stand in for the papers' databases."""

import re
from dataclasses import replace
from pathlib import Path

from facegate_trainer.dataset.photos import Photo, find_photos
from facegate_trainer.evaluation.errors import EvaluationError
from facegate_trainer.evaluation.protocols.experiment import by_person

# i000qa-fn.jpg is person 000 under lighting q, at camera a, and female.
_MUCT = re.compile(r"i\d{3}(?P<lighting>[q-z])(?P<camera>[a-e])-(?P<sex>[fm]).")


def muct(folder: Path) -> list[Photo]:
    """Camera a is frontal, d above it, e below, and b and c to the side.

    A person enrols from a and d under their first lighting. Camera e under that lighting is the
    controlled condition, other lightings are the degraded one, and side views the adverse one.
    """
    photos = find_photos(folder)
    labelled = []
    for own_photos in by_person(photos).values():
        first = None
        for photo in (photos[number] for number in own_photos):
            if (name := _MUCT.fullmatch(photo.path.stem)) is None:
                raise EvaluationError(
                    f"{photo.path} is not named as MUCT's photos are, such as 000/i000qa-fn.jpg"
                )
            first = first or name["lighting"]
            if name["camera"] in "bc":
                session = "adverse"
            elif name["lighting"] != first:
                session = "degraded"
            else:
                session = "controlled" if name["camera"] == "e" else "enrol"
            labelled.append(replace(photo, labels={**name.groupdict(), "session": session}))
    return labelled


def orl(folder: Path) -> list[Photo]:
    """ORL records no conditions: the first half of a person's photos enrol, and the rest test."""
    photos = find_photos(folder)
    return [
        replace(
            photos[number],
            labels={"session": "enrol" if 2 * place < len(own_photos) else "controlled"},
        )
        for own_photos in by_person(photos).values()
        for place, number in enumerate(own_photos)
    ]
