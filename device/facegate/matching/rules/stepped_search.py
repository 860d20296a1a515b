"""The first paper's stepped search for a distance threshold (its section 4.2.1)."""

from collections.abc import Sequence

import numpy as np

from facegate.arrays import Floats


def stepped_threshold(genuine: Floats, impostor: Floats, step: float) -> float:
    """Raise the threshold from zero in fixed steps, and stop where FR + FA is least.

    A distance up to the threshold is accepted (eq. 10). Where several steps tie, as they do when
    the total error is zero, take the last: "the point just before the total error would start
    rising". Infinite distances are of refused probes, which no threshold accepts.
    """
    # Only the steps that accept a further distance change the total, so only they are visited.
    own, others = (np.sort(np.ceil(distances / step)) for distances in (genuine, impostor))
    starts = np.unique(np.append(own[np.isfinite(own)], [0.0]))
    accepted = np.searchsorted(others, starts, side="right")
    total = accepted / len(others) - np.searchsorted(own, starts, side="right") / max(len(own), 1)
    tied = np.flatnonzero(total <= total.min() + 1e-12)
    best = max(tied[accepted[tied] < len(others)], default=tied[0])  # Sooner none than everyone.
    rises = others[accepted[best]] if accepted[best] < len(others) else np.inf
    return float(step * (rises - 1 if np.isfinite(rises) else starts[best]))


def majority(thresholds: Sequence[float]) -> float:
    """The threshold that accepts exactly the distances that over half of these accept."""
    return sorted(thresholds)[(len(thresholds) - 1) // 2]
