"""How a campaign's figures are spelt, the same in sentences, tables and charts."""

import math
from collections.abc import Callable, Mapping

from dagkit.render.document import number

METHODS = {
    "synth": "Synthetic control",
    "sdid": "Synthetic difference in differences",
    "impact": "Causal Impact",
}


def amount(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < math.inf else number(value)


def percent(share: float) -> str:
    return f"{share:+z,.1%}" if math.isfinite(share) else number(share)


def between(figure: Mapping[str, float], spell: Callable[[float], str]) -> str:
    return f"{spell(figure['low'])} to {spell(figure['high'])}"


def chance(p_value: float) -> str:
    return "< 0.001" if p_value < 0.001 else f"= {p_value:.3f}"


def plural(count: int, word: str) -> str:
    return f"{count:,} {word}{'s' * (count != 1)}"
