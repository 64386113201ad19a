"""A figure with its confidence interval."""

import math
from dataclasses import dataclass

Z_95 = 1.9599639845400536  # standard errors from a normal estimate to the end of its 95% interval


@dataclass(frozen=True)
class Interval:
    """An estimate and the ends of its interval, which may be infinite."""

    effect: float
    low: float
    high: float

    @property
    def bounded(self) -> bool:
        return math.isfinite(self.high - self.low)

    @property
    def decimals(self) -> int:
        """The digits that the interval supports, as `round` takes them: two of its half-width."""
        reach = max(
            (self.high - self.low) / 2 if self.bounded else abs(self.effect) / 10, abs(self.effect) / 1e4
        )
        return 1 - math.floor(math.log10(reach)) if 0 < reach < math.inf else 2

    def scaled(self, factor: float, less: float = 0.0) -> "Interval":
        """The interval of `factor` times the figure, minus `less`."""
        low, high = sorted(end * factor if factor else 0.0 for end in (self.low, self.high))
        return Interval(self.effect * factor - less, low - less, high - less)
