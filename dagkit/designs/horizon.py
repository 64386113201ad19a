"""The option that durations and lifetime values share."""

from dataclasses import dataclass

from dagkit.options import option


@dataclass(frozen=True)
class HorizonOptions:
    horizon: float | None = option(
        None,
        float,
        "For a duration, the time by which to count events. For `clv`, the periods to look ahead (a year's).",
        low=0,
    )
