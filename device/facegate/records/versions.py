"""Versions, by which a change made from an out-of-date view is refused.

A page shows something, and sends back its `version` with the change. The operation takes that as
`seen`, and passes it to `require_current` inside its transaction. A change that only takes access
away needs none: it is right whatever has happened meanwhile.
"""

import hashlib

import msgspec

from facegate.errors import FacegateError


class StaleError(FacegateError):
    """What a change was based on has changed since it was read."""


def version(shown: object) -> str:
    """A digest of a value made of structs, collections, dates and scalars."""
    return hashlib.sha256(msgspec.msgpack.encode(shown, order="deterministic")).hexdigest()[:32]


def require_current(seen: str | None, current: object, what: str) -> None:
    """Raise unless `seen` is the version of `current`. None is from a caller that read nothing."""
    if seen is not None and seen != version(current):
        raise StaleError(
            f"someone changed {what} meanwhile, so nothing was done", "reload the page to see how"
        )
