"""How a campaign's figures are written, the same in sentences, tables and charts."""

import math

from dagkit.graph.names import spell
from dagkit.render.document import number
from dagkit.results.analysis import Analysis
from dagkit.results.interval import Interval


def amount(value: float, like: Interval | None = None) -> str:
    """A figure, to the digits that the interval `like` supports, or else to three."""
    decimals = (like or Interval(value, -math.inf, math.inf)).decimals
    return f"{round(value, decimals):z,.{max(decimals, 0)}f}" if math.isfinite(value) else number(value)


def percent(share: float) -> str:
    return f"{share:+z,.1%}" if math.isfinite(share) else number(share)


def amounts(figure: Interval) -> tuple[str, str]:
    """The estimate and its interval."""
    return amount(figure.effect, figure), f"{amount(figure.low, figure)} to {amount(figure.high, figure)}"


def percents(figure: Interval | None) -> tuple[str, str]:
    if figure is None:
        return "", ""
    return percent(figure.effect), f"{percent(figure.low)} to {percent(figure.high)}"


def in_proportion(analysis: Analysis, effect: str) -> str:
    return (
        f"The treated and untreated units differ in size. If all would have grown by the same percentage, "
        f"and not by the same amount, `did` gives {effect}. "
        f"`{spell(analysis.model.outcomes[0])} [transform=log]` assumes that."
    )


def plural(count: int, word: str) -> str:
    return f"{count:,} {word}{'s' * (count != 1)}"
