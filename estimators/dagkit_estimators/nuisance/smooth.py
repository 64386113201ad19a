"""The smooth terms that a model of a short table starts from. They are fixed before any response is seen."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from dagkit_estimators.core.terms import Clipped, Factor, Product, Term
from dagkit_estimators.nuisance.shapes import Histogram

KNOTS = 4
_MOST_HINGES = 200
_MOST_PRODUCTS = 120
_ENDS = np.array([0.01, 0.99])


def curves(histograms: Iterable[Histogram], knots: int = KNOTS, room: int = _MOST_HINGES) -> list[Term]:
    """A linear spline in each number, with knots at even quantiles. With little `room`, each gets fewer."""
    histograms = list(histograms)
    knots = min(knots, min(room, _MOST_HINGES) // max(len(histograms), 1))
    return [hinge for each in histograms for hinge in each.hinges((np.arange(knots) + 1) / (knots + 1))]


def products(factors: Sequence[Factor], histograms: Mapping[str, Histogram], room: int) -> list[Term]:
    """The product of every two variables, or none when there is no `room` for them all."""
    pairs = [
        Product((one, other))
        for one, other in combinations(_tamed(factors, histograms), 2)
        if one.term.names != other.term.names
    ]
    return [*pairs] if len(pairs) <= min(room, _MOST_PRODUCTS) else []


def _tamed(factors: Sequence[Factor], histograms: Mapping[str, Histogram]) -> Iterator[Factor]:
    """Numbers are winsorised, or a row that is far out in two of them would decide their product alone."""
    for factor in factors:
        histogram = histograms.get(name := factor.term.names[0])
        ends = histogram.at_shares(_ENDS).tolist() if histogram else []
        yield histogram.factor(Clipped(name, *ends)) if histogram and len(ends) == 2 else factor
