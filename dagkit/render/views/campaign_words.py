"""How a campaign's figures are spelt, the same in sentences, tables and charts."""

import math
from collections.abc import Callable, Mapping
from functools import partial

from dagkit.render.document import number

METHODS = {
    "synth": "Synthetic control",
    "sdid": "Synthetic difference in differences",
    "impact": "Causal Impact",
}


def amount(value: float, like: float | None = None) -> str:
    """A figure to about three digits of `like`, which by default is itself."""
    whole = abs(value if like is None else like) >= 100 and math.isfinite(value)
    return f"{value:z,.0f}" if whole else number(value, like)


def percent(share: float) -> str:
    return f"{share:+z,.1%}" if math.isfinite(share) else number(share)


def between(figure: Mapping[str, float], spell: Callable[[float], str] = amount) -> str:
    if spell is amount:  # both ends to the same decimals
        ends = (abs(figure[end]) for end in ("low", "high"))
        spell = partial(amount, like=max(filter(math.isfinite, ends), default=None))
    return f"{spell(figure['low'])} to {spell(figure['high'])}"


def plural(count: int, word: str) -> str:
    return f"{count:,} {word}{'s' * (count != 1)}"
