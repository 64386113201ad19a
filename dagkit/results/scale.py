"""The options that say on what scale a result is given, and at what level."""

from dataclasses import dataclass

from dagkit.options import option
from dagkit.results.estimand import Measure


@dataclass(frozen=True)
class ScaleOptions:
    level: float = option(0.95, float, "The level of every interval.", low=0.5, high=0.9999)
    measure: Measure = option(
        "difference",
        str,
        "The scale of the effect.",
        choices=("difference", "ratio", "odds-ratio"),
    )


def interval_name(level: float) -> str:
    """Such as "95% interval"."""
    return f"{100 * level:g}% interval"
