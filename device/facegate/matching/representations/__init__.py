"""The forms that a face can take before the projection."""

from collections.abc import Callable
from functools import partial

from facegate.errors import BundleError
from facegate.matching.bundle import Step
from facegate.matching.bundle_parts import BundleParts
from facegate.matching.representations.base import Representation
from facegate.matching.representations.embedding import Embedding
from facegate.matching.representations.pixels import Pixels

__all__ = ["Representation", "load_representation"]

_KINDS: dict[str, Callable[..., Representation]] = {
    "embedding": partial(Embedding, mirror=True),
    # A kind of its own, and not an option, so that a release that lacks it asks for an upgrade.
    "unmirrored-embedding": partial(Embedding, mirror=False),
    "pixels": lambda _, **options: Pixels(**options),
}


def load_representation(step: Step, parts: BundleParts) -> Representation:
    if step.kind not in _KINDS:
        raise BundleError(f"the bundle needs the {step.kind} representation", "upgrade facegate")
    return _KINDS[step.kind](parts, **step.options)
