"""Offer a model the few terms, out of thousands, that may be worth an exact test."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise, permutations
from typing import Self

import numpy as np

from dagkit_estimators.core.design import DesignMatrix, levels
from dagkit_estimators.core.glm import GlmFit, Response
from dagkit_estimators.core.rows import Array, Block, Rows
from dagkit_estimators.core.terms import Along, Factor, Level, Number, Product, Rule, Step, Term, shape_of
from dagkit_estimators.nuisance.indexes import BinnedIndex, find_index
from dagkit_estimators.nuisance.residuals import Residuals, scaled_cells
from dagkit_estimators.nuisance.rules import find_rule
from dagkit_estimators.nuisance.shapes import MIN_ROWS, Grid, Histogram, binned, gains, with_cells
from dagkit_estimators.nuisance.stepwise import Bar

_PRODUCTS = 16  # offered in each round
_RESHAPED = 8  # factors of products that are sought anew in each round
_MAX_DEGREE = 3
SHORT = 20_000  # rows, up to which rules and sums are sought on slight evidence
_TINY = 1_500  # and up to which a sum is sought on none
_WIDE_SEARCH = 3e7  # rows times factors squared
_COMMON_LEVEL = 0.04  # the share of rows that lets one of many levels enter a product
_KEPT_CURVES = 30  # numbers whose candidate curves are kept between rounds
_ROOMY = 1.0001  # keeps the rounding of single precision from passing for a product's own variation
_SLACK = 0.6  # the screen is approximate, so it passes what reaches this share of the bar


@dataclass(frozen=True)
class Screen:
    rows: Rows  # with the cells of each histogram
    count: int
    histograms: Mapping[str, Histogram]
    pairs: Sequence[Histogram]  # of the numbers with two values, which have no shape
    levels: Sequence[Factor]
    arm: str | None  # a yes/no treatment, which may enter a product but no rule or sum
    indexes: Mapping[str, BinnedIndex] = field(default_factory=dict)  # by the name of the histogram
    _curves: dict[str, Array] = field(default_factory=dict)
    _counts: dict[object, list[Array]] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls,
        rows: Rows,
        design: DesignMatrix,
        count: int,
        arm: str | None = None,
        known: Mapping[str, Histogram] | None = None,
    ) -> Self:
        """The `known` histograms are of these very rows, and need not be made again."""
        numbers = [(f.term.name, f.centre, f.scale) for f in design.factors if isinstance(f.term, Number)]
        known = known or {}
        rows, histograms = binned(
            rows, [each for each in numbers if each[0] != arm and each[0] not in known], count
        )
        if known:
            rows, histograms = (
                with_cells(rows, [each.grid for each in known.values()]),
                [*known.values(), *histograms],
            )
        shaped = {each.grid.name: each for each in histograms if len(each.filled) > 2}
        pairs = [each for each in histograms if len(each.filled) == 2]
        return cls(rows, count, shaped, pairs, list(_levels(rows, design)), arm)

    def residuals(self, models: Sequence[GlmFit]) -> list[Residuals]:
        grids = [histogram.grid for histogram in self.histograms.values()]
        return Residuals.of(self.rows, models, self._factors(models[0].design), grids)

    def rule(self, response: Response) -> Rule | None:
        """In a long table, a rule shows itself in products, which are then reshaped to fit it."""
        if self.count > SHORT:
            return None
        plain = [histogram for name, histogram in self.histograms.items() if name not in self.indexes]
        levels = [factor.term for factor in self.levels if isinstance(factor.term, Level)]
        return find_rule(self.rows, response, [*plain, *self.pairs], levels)

    def promising(self, left: Residuals, bar: Bar) -> list[Term]:
        found = dict.fromkeys([*self._shapes(left, bar), *self._reshaped(left, bar), *_products(left, bar)])
        return [term for term in found if term not in left.model.design.added]

    def most_tangled(self, design: DesignMatrix, chosen: Sequence[Term]) -> Histogram | None:
        """The number that a weighted sum is likeliest to hold, when the new terms are a sign of one.

        The sign is more products of numbers than one plain pair, or in a short table any curve or rule.
        """
        signs = [term for term in (*chosen, *design.added) if not isinstance(term, Along)]
        products = [term for term in signs if isinstance(term, Product)]
        if self.count > SHORT:
            numbers = self.histograms.keys() | {histogram.grid.name for histogram in self.pairs}
            products = [term for term in products if numbers >= set(term.names)]
            signs = [*products]
        plain = signs == products and all(
            isinstance(f.term, Number | Level) for t in products for f in t.factors
        )
        names = Counter(
            name for term in (*products, *signs) for name in term.names if name in self.histograms
        )
        if not names or len(signs) <= plain or signs[0] not in chosen:
            return None
        return self.histograms[names.most_common(1)[0][0]]

    def steepest(self, model: GlmFit) -> Histogram | None:
        """Where a sum is sought in a table too short to show any sign of one."""
        if self.count > _TINY:
            return None
        slopes = zip(model.design.terms, np.abs(model.design.unrotated(model.coefficients)[1:]), strict=False)
        shaped = {t.name: slope for t, slope in slopes if isinstance(t, Number) and t.name in self.histograms}
        return self.histograms[max(shaped, key=shaped.__getitem__)] if shaped else None

    def with_index(self, model: GlmFit, lead: Histogram, noise: float) -> Self | None:
        """The screen with a weighted sum as one more number, if the residuals bend along any."""
        # Each category's largest level is its base.
        levels = [level for before, level in pairwise(self.levels) if before.term.names == level.term.names]
        found = find_index(self.rows, model, lead, levels, noise, self.arm)
        if found is None or (name := repr(found.index)) in self.histograms:
            return None
        histograms, indexes = {**self.histograms, name: found.histogram}, {**self.indexes, name: found}
        return replace(self, rows=found.rows, histograms=histograms, indexes=indexes)

    def _factors(self, design: DesignMatrix) -> list[Factor]:
        """The terms that may be multiplied."""
        factors = [*(f for f in design.factors if not isinstance(f.term, Level)), *self.levels]
        # A curve can matter in a product and not alone. Where that search is dear, it waits for a first sign.
        plain = [histogram for name, histogram in self.histograms.items() if name not in self.indexes]
        cheap = self.count * (len(factors) + 2 * len(plain)) ** 2 < _WIDE_SEARCH
        bent = {name for term in design.added for name in term.names}
        for histogram in plain:
            if cheap or histogram.grid.name in bent:
                factors += [factor for factor in histogram.broad if factor.term not in design.added]
        return factors

    def _shapes(self, left: Residuals, bar: Bar) -> Iterator[Term]:
        in_use, shapes = self._in_use(left.model.response), list(map(shape_of, left.model.design.added))
        by_number = zip(self.histograms, in_use, left.cell_weights or in_use, left.cells, strict=True)
        for name, used, weights, residuals in by_number:
            found, held = self.indexes.get(name), [shape for shape in shapes if shape.names == (name,)]
            least = bar.for_curve(*found.index.names if found else [name])
            best = self._best(name, held, [used, weights, residuals], left, least)
            yield from map(found.along, best) if found else best

    def _reshaped(self, left: Residuals, bar: Bar) -> Iterator[Term]:
        """Products like those held, with another shape for one factor: a rule may need a > 3 and b > 5."""
        held: dict[tuple[Factor, str], list[Term]] = {}
        for product in left.model.design.added:
            for kept, other in permutations(product.factors if isinstance(product, Product) else (), 2):
                if len(names := other.term.names) == 1 and names[0] in self.histograms:
                    held.setdefault((kept, names[0]), []).append(other.term)
        if not held:
            return
        pairs = sorted(held, key=lambda pair: not isinstance(pair[0].term, Step))[:_RESHAPED]
        in_use = dict(zip(self.histograms, self._in_use(left.model.response), strict=True))
        sums = scaled_cells(self.rows, left.model, [(f, self.histograms[name].grid) for f, name in pairs])
        for (kept, name), (weights, residuals) in zip(pairs, sums, strict=True):
            for shape in self._best(
                name, held[kept, name], [in_use[name], weights, residuals], left, bar.strict
            ):
                yield from (shape, Product((kept, self.histograms[name].factor(shape))))

    def _best(
        self, name: str, held: Sequence[Term], sums: list[Array], left: Residuals, bar: float
    ) -> list[Term]:
        histogram = self.histograms[name]
        curves = self._curves[name] if name in self._curves else histogram.tabulated()
        if len(self._curves) < _KEPT_CURVES:
            self._curves[name] = curves
        scaled = np.array([*sums[:2], sums[2] / np.sqrt(left.noise)])
        return histogram.promising(curves, held, scaled, _SLACK * bar, left.model.response.family == "logit")

    def _in_use(self, response: Response) -> list[Array]:
        """How many of the response's rows lie in each cell."""
        if response.within is None:
            return [histogram.counts for histogram in self.histograms.values()]
        if response.within not in self._counts:
            grids = [histogram.grid for histogram in self.histograms.values()]
            self._counts[response.within] = self.rows.fold(partial(_cell_counts, grids, response))
        return self._counts[response.within]


def _cell_counts(grids: Sequence[Grid], response: Response, block: Block) -> list[Array]:
    used = response.used(block)
    return [grid.totals(block, used) for grid in grids]


def _levels(rows: Rows, design: DesignMatrix) -> Iterator[Factor]:
    """The levels that may enter a product, largest first, so that their labels decide nothing."""
    categories = [variable for variable in design.variables if variable.levels]
    numbers = [factor for factor in design.factors if isinstance(factor.term, Number)]

    def summarise(block: Block) -> list[Array]:
        """Each level's size, and to settle a tie, its spread in some number."""
        weights = (None, numbers[0].values(block) ** 2 if numbers else None)
        return [
            np.array([np.bincount(block[c.name], w, len(c.levels or ())) for w in weights])
            for c in categories
        ]

    for category, sums in zip(categories, rows.fold(summarise) if categories else (), strict=True):
        sizes, every = sums[0], levels(category)
        fewest = max(MIN_ROWS, _COMMON_LEVEL * sizes.sum() * (category in design.wide))
        for at in np.lexsort(-sums[::-1])[
            : 1 if np.count_nonzero(sizes) == 2 else None
        ]:  # two make one yes/no
            if fewest <= sizes[at] < sizes.sum():
                share = sizes[at] / sizes.sum()
                yield Factor(every[at], share, np.sqrt(share * (1 - share)))


def _products(left: Residuals, bar: Bar) -> list[Term]:
    # This overstates how much of a product is new, and so understates its score.
    rests = _ROOMY * left.lengths - left.means**2 / left.weight
    scores, factors = gains(left.products, rests, left.lengths) / left.noise, left.factors
    ranked = []
    for i, j in np.argwhere(np.triu(scores, 1) > _SLACK * bar.lenient / 2).tolist():
        names = factors[i].term.names + factors[j].term.names
        if len(set(names)) == len(names) <= _MAX_DEGREE and scores[i, j] > _SLACK * bar.for_curve(*names) / 2:
            ranked.append((-float(f"{scores[i, j]:.3g}"), (i, j)))
    return [Product((factors[i], factors[j])) for i, j in sorted(at for _, at in sorted(ranked)[:_PRODUCTS])]
