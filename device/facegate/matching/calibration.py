"""Which threshold gives which false-accept rate."""

import math
from bisect import bisect_left

import msgspec

from facegate.errors import BundleError

# What a door that sets no rate needs of a bundle, and shares among its roster by face alone.
DEFAULT_RATE = 1e-4
_STRICTER_RATES = {"standard": 1e-5}  # For a claim, on networks that still admit members there.


def one_in(rate: float) -> str:
    return f"1 in {1 / rate:,.0f}"


class Calibration(msgspec.Struct, frozen=True):
    """A table of false-accept rates, rising, and their thresholds, falling.

    Rows below `best_rate` extend the fitted tail past what the impostors could measure. They
    promise nothing, and serve only the search for duplicates.
    """

    rates: tuple[float, ...]
    thresholds: tuple[float, ...]
    best_rate: float
    # The rule's similarity below which two faces are taken for two people's.
    same_person_threshold: float = msgspec.field(name="one_person")
    source: str  # Who the impostors were.

    def default_rate(self, network: str | None) -> float:
        """The rate for a claim on this published network, unless another is asked for."""
        return max(_STRICTER_RATES.get(network or "", DEFAULT_RATE), self.best_rate)

    def scale_to(self, other: "Calibration") -> tuple[list[float], list[float]]:
        """Rising scores, and `other`'s at the same rates. Past the table, they rise one for one."""
        ours, theirs = self.thresholds[::-1], [other.estimate(rate) for rate in self.rates[::-1]]
        return [ours[0] - 1e3, *ours, ours[-1] + 1e3], [theirs[0] - 1e3, *theirs, theirs[-1] + 1e3]

    def threshold(self, rate: float) -> float:
        """The score that impostors reach at this rate. BundleError if it was not measured."""
        if not 0 < rate < 1:
            raise BundleError(f"a false-accept rate is a fraction such as 0.0001, not {rate}")
        if rate < self.best_rate * (1 - 1e-9):
            raise BundleError(
                f"this bundle is calibrated to {one_in(self.best_rate)} false accepts, not "
                f"{one_in(rate)}",
                "ask for less, or build it from photos of more people",
            )
        return self.estimate(rate)

    def estimate(self, rate: float) -> float:
        """The table's threshold, interpolated in the rate's logarithm, measured or not."""
        above = bisect_left(self.rates, rate)
        if above in (0, len(self.rates)):
            return self.thresholds[0 if above == 0 else -1]
        low, high = self.rates[above - 1 : above + 1]
        share = math.log(rate / low) / math.log(high / low)
        return (1 - share) * self.thresholds[above - 1] + share * self.thresholds[above]
