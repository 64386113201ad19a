"""Choose the terms that give each variable its shape.

A graph says which variables to adjust for, and nothing of how they act. Each round fits the model
so far, screens every shape and product against its residuals in one pass, and in a second pass
tests the few that look promising, jointly and exactly. Terms enter while they beat a penalty a
little stiffer than Schwarz's. What any response needs is kept for all of them, so a term is missed
only when it matters little to both treatment and outcome, and the bias is the product of the two.

Reference: Friedman (1991) for hinges and their products; Belloni, Chernozhukov and Hansen (2014)
for selecting on both sides.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any, Self

import numpy as np

from dagkit_estimators.design import Design, evaluate, levels
from dagkit_estimators.glm import Fit, Response, fit, fit_lines
from dagkit_estimators.matrix import Matrix, gram_of, invert
from dagkit_estimators.moments import Moments
from dagkit_estimators.rows import Array, Block, Rows, size
from dagkit_estimators.shapes import MIN_ROWS, STEP_PENALTY, Grid, Histogram, first_best, gains, survey
from dagkit_estimators.terms import Hinge, Level, Log, Number, Product, Step, Term
from dagkit_estimators.variance import spread

MAX_ADDED = 40  # for each response
_ROUNDS = 6
_PRODUCTS = 16  # tested exactly in each round
_MAX_DEGREE = 3
_LENIENT = 4.0
_WIDE_SEARCH = 2e8  # rows times factors squared
# A strong effect in a long tail inflates its own robust variance, so this many strict bars always pass.
_OVERWHELMING = 10
_COMMON_LEVEL = 0.04  # the share of rows that lets one of many levels enter a product
_TABULATED = 200  # numbers whose candidate curves are kept between rounds, at up to 7 MB each
_ROOMY = 1.0001  # keeps the rounding of single precision from passing for a product's own variation
_SLACK = 0.6  # the screen is approximate, so it passes what reaches this share of the penalty


@dataclass(frozen=True)
class Selection:
    design: Design
    fits: Mapping[
        Response, Fit
    ]  # each response's last fit, perhaps on fewer terms: a start for the final one


def select_terms(
    rows: Rows, design: Design, responses: Sequence[Response], cluster: str | None = None
) -> Design:
    """The design, with the terms added that any of the responses needs. List the outcome first."""
    return select(rows, design, responses, cluster).design


def select(
    rows: Rows, design: Design, responses: Sequence[Response], cluster: str | None = None
) -> Selection:
    count = rows.fold(size)
    if count < 2 * MIN_ROWS or not design.variables:
        return Selection(design, {})
    standardised = zip(design.terms, design.centres, design.scales, strict=True)
    numbers = [(term.name, mean, sd) for term, mean, sd in standardised if isinstance(term, Number)]
    rows, histograms = survey(rows, numbers, count)
    search, fits = _Search(rows, histograms, _level_shares(rows, design), cluster), {}
    for at, response in enumerate(responses):
        design, model = search.extend(design, response, responses[at + 1 :])
        if model:
            fits[response] = model
    return Selection(design, fits)


def _level_shares(rows: Rows, design: Design) -> dict[Term, float]:
    """The levels that may enter a product, largest first, so that their labels decide nothing."""
    categories = [variable for variable in design.variables if variable.levels]
    counts = rows.fold(lambda b: [np.bincount(b[c.name], minlength=len(c.levels or ())) for c in categories])
    shares = {}
    for category, sizes in zip(categories, counts, strict=True):
        fewest = max(MIN_ROWS, _COMMON_LEVEL * sizes.sum() * (category in design.wide))
        for held, level in sorted(zip(sizes, levels(category), strict=True), key=lambda pair: -pair[0]):
            if fewest <= held < sizes.sum():
                shares[level] = held / sizes.sum()
    return shares


def _cell_counts(grids: Sequence[Grid], response: Response, block: Block) -> list[Array]:
    used = response.used(block)
    return [grid.totals(block, used) for grid in grids]


def _working(model: Fit, matrix: Matrix, block: Block) -> tuple[Array | None, Array]:
    """Each row's weight and residual, both zero in a row that is not in use. Weights all one are None."""
    response, predictor = model.response, matrix @ model.coefficients
    mean, weights = (predictor, None) if response.family == "linear" else response.curve(predictor)
    residuals = block[response.name] - mean
    if response.within is None:
        return weights, residuals
    used = response.used(block)
    return used if weights is None else weights * used, residuals * used


def _single(values: Array) -> tuple[Array, np.float64]:
    """The values in single precision, over a unit that keeps them in its range, and that unit."""
    unit = np.float64(np.abs(values).max(initial=0) or 1)
    return (values * (1 / unit)).astype(np.float32), unit


@dataclass(frozen=True)
class _Residuals:
    """What a model leaves unexplained, summed by each number's cells and over each product of two factors."""

    model: Fit
    factors: Design
    cells: list[Array]
    products: Array
    squares: float
    # The rest follow from the weights alone.
    cell_weights: list[Array]  # none for a linear model, whose weights are the rows in use
    means: Array
    lengths: Array
    weight: float

    @classmethod
    def of(cls, rows: Rows, models: Sequence[Fit], factors: Design, grids: Sequence[Grid]) -> list[Self]:
        """In one pass, for models with the same design and weights."""
        design, response = models[0].design, models[0].response
        same = factors.terms == design.terms and design.rotation is None

        def summarise(block: Block) -> tuple[list[Any], tuple[Any, ...]]:
            matrix, each = design.matrix(block), []
            # Single precision is twice as quick, and what passes this screen is tested exactly.
            columns = (matrix.dense if same else factors.standardised(block))[:, 1:].astype(np.float32)
            places = {grid.key: block[grid.key].astype(np.intp) for grid in grids}  # as `bincount` wants them
            for model in models:
                weights, residuals = _working(model, matrix, block)
                scaled, unit = _single(residuals)
                products = unit * np.dot(columns.T * scaled, columns)
                each.append(([g.totals(places, residuals) for g in grids], products, residuals @ residuals))
            roots, unit = _single(np.ones(size(block)) if weights is None else np.sqrt(weights))
            rooted = columns * roots[:, None]
            means, lengths = unit**2 * gram_of(rooted), unit**2 * gram_of(rooted * columns)
            if weights is None:
                return each, ([], means, lengths, size(block))
            cells = [grid.totals(places, weights) for grid in grids if response.family != "linear"]
            return each, (cells, means, lengths, weights.sum())

        each, shared = rows.fold(summarise)
        return [cls(model, factors, *own, *shared) for model, own in zip(models, each, strict=True)]


@dataclass(frozen=True)
class _Bar:
    """The score statistic that a term must reach."""

    strict: float
    lenient: float
    curved: frozenset[str]

    @classmethod
    def of(cls, model: Fit, count: float) -> Self:
        design = model.design
        # In a long table, a term below this could move an estimate by a twentieth of its error at most.
        negligible = np.sqrt(count) / 20
        # Schwarz's penalty, raised for a wide design, which offers many more products by chance.
        strict = max(np.log(max(count, (len(design.terms) - len(design.added) + 1) ** 4)) + 2, negligible)
        # Once a variable is known to be curved, many small misfits add up to a bias, while a needless
        # term costs least squares next to nothing. In a logit it would cost overlap.
        curved = {name for term in design.added if not isinstance(term, Step) for name in term.names}
        lenient = max(_LENIENT, negligible) if model.response.family == "linear" else strict
        return cls(strict, lenient, frozenset(curved))

    def for_curve(self, *names: str) -> float:
        return self.lenient if self.curved.issuperset(names) else self.strict

    def for_term(self, term: Term) -> float:
        if _is_broad(term):
            return self.for_curve(*term.names)
        return self.strict + STEP_PENALTY * isinstance(term, Step)


def _is_broad(term: Term) -> bool:
    """Whether most rows have a say in the term. One that a tail decides can go wild in the other arm."""
    if isinstance(term, Product):
        return all(_is_broad(factor) and not isinstance(factor, Product) for factor in term.factors)
    return not isinstance(term, Step | Hinge | Log)


@dataclass(frozen=True)
class _Search:
    rows: Rows
    histograms: list[Histogram]
    shares: dict[Term, float]
    cluster: str | None
    _tabulated: Callable[[Histogram], Array] = field(
        default_factory=lambda: lru_cache(_TABULATED)(Histogram.tabulated)
    )
    _latest: dict[Response, _Residuals] = field(default_factory=dict)

    def extend(
        self, design: Design, response: Response, later: Sequence[Response]
    ) -> tuple[Design, Fit | None]:
        moments = self.rows.fold(lambda b: Moments.of(b[response.name][:, None], response.used(b)))
        count, mean = moments.weight, float(moments.mean[0])
        informative = count * min(mean, 1 - mean) if response.family == "logit" else count
        room = min(MAX_ADDED, round(informative) // 10, round(count - design.width) // 10)
        grids, in_use = [histogram.grid for histogram in self.histograms], [h.counts for h in self.histograms]
        if response.within:
            in_use = self.rows.fold(partial(_cell_counts, grids, response))
        model = None
        for _ in range(_ROUNDS):
            if room < 1 or not moments.sd[0]:
                break
            left = self._residuals(design, response, later, model, count)
            model, bar = left.model, _Bar.of(left.model, count)
            candidates, noise = self._screen(left, moments, in_use, bar)
            chosen = self._test(model, candidates, noise, bar, room) if candidates else []
            if not chosen:
                break
            design = Design.of(self.rows, design.variables, [*design.added, *chosen])
            room -= len(chosen)
        return design, model

    def _residuals(
        self, design: Design, response: Response, later: Sequence[Response], start: Fit | None, count: float
    ) -> _Residuals:
        """Later linear responses on the same rows come along: they need these sums if no term is added."""
        if response not in self._latest or self._latest[response].model.design is not design:
            if response.family == "linear":
                alike = [
                    other for other in later if (other.family, other.within) == ("linear", response.within)
                ]
                models = fit_lines(self.rows, design, [response, *alike])
            else:
                models = [fit(self.rows, design, response, start, rough=True)]
            grids = [histogram.grid for histogram in self.histograms]
            found = _Residuals.of(self.rows, models, self._factors(design, count), grids)
            self._latest.update((left.model.response, left) for left in found)
        return self._latest[response]

    def _screen(
        self, left: _Residuals, moments: Moments, in_use: list[Array], bar: _Bar
    ) -> tuple[list[Term], float]:
        """The promising terms, and the variance of the noise to judge them by."""
        model, count, noise = left.model, moments.weight, 1.0
        if model.response.family != "logit":
            noise = left.squares / left.weight * count / (count - model.rank)
        if left.squares < 1e-12 * moments.scatter[0, 0]:
            return [], noise
        candidates = []
        by_variable = zip(self.histograms, in_use, left.cell_weights or in_use, left.cells, strict=True)
        for histogram, used, weights, residuals in by_variable:
            least = _SLACK * bar.for_curve(histogram.grid.name)
            held = [term for term in model.design.added if term.names == (histogram.grid.name,)]
            sums = np.array([used, weights, residuals / np.sqrt(noise)])
            candidates += histogram.promising(self._tabulated(histogram), held, sums, least)
        # This overstates how much of a product is new, and so understates its score.
        scores = (
            gains(left.products, _ROOMY * left.lengths - left.means**2 / left.weight, left.lengths) / noise
        )
        return candidates + _best_products(left.factors, scores, bar), noise

    def _factors(self, design: Design, count: float) -> Design:
        """The terms that may be multiplied, each with its mean and spread."""
        held = zip(design.terms, design.centres, design.scales, strict=True)
        factors: dict[Term, tuple[float, float]] = {
            term: (centre, scale) for term, centre, scale in held if not isinstance(term, Level)
        }
        factors |= {level: (share, np.sqrt(share * (1 - share))) for level, share in self.shares.items()}
        # A curve can matter in a product and not alone. That search is costly, so it waits for a first sign.
        if design.added and count * (len(factors) + 2 * len(self.histograms)) ** 2 < _WIDE_SEARCH:
            for histogram in self.histograms:
                factors |= {
                    term: histogram.standardising(term) for term in histogram.broad if term not in factors
                }
        centres, scales = np.reshape(list(factors.values()), (-1, 2)).T
        return Design((), (), tuple(factors), centres, scales)

    def _test(self, model: Fit, candidates: list[Term], noise: float, bar: _Bar, room: int) -> list[Term]:
        """The candidates that earn their place beside the model and each other."""
        # The model's bread serves here only with the very weights that gave it.
        anchored = model if model.anchor is None else replace(model, coefficients=model.anchor)

        def summarise(block: Block) -> tuple[Array, Array, Array, Array]:
            matrix, values = model.design.matrix(block), evaluate(candidates, block)
            weights, residuals = _working(anchored, matrix, block)
            return (
                matrix.totals(values if weights is None else values * weights[:, None]),
                gram_of(values, weights),
                matrix.totals(residuals),
                np.dot(residuals, values),
            )

        cross, own, gradient, products = self.rows.fold(summarise)
        explained = model.bread @ cross
        rests, products = own - cross.T @ explained, products - gradient @ explained
        penalties = np.array([bar.for_term(term) for term in candidates]) * noise
        smooth = [at for at, term in enumerate(candidates) if not isinstance(term, Step | Product)][:room]

        def choose(bars: Array) -> list[int]:
            tries = [_stepwise(rests, products, np.diag(own), bars, room, start) for start in ([], smooth)]
            return tries[first_best(np.array([worth for worth, _ in tries]))][1]

        chosen, overwhelming = choose(penalties), np.full(len(candidates), _OVERWHELMING * bar.strict * noise)
        if chosen and (self.cluster or choose(overwhelming) != chosen):
            # A few wild rows, or the rows of one cluster, give less evidence than their number suggests.
            # So each term's bar rises by the ratio of its robust variance to the model's.
            def scores(block: Block) -> Array:
                matrix = model.design.matrix(block)
                residuals = _working(model, matrix, block)[1]
                return np.asarray((evaluate(candidates, block) - matrix @ explained) * residuals[:, None])

            robust = np.diag(spread(self.rows, scores, self.cluster).meat)
            inflation = gains(np.sqrt(robust / noise), np.diag(rests), np.diag(own))
            chosen = choose(np.clip(penalties * inflation, penalties, None if self.cluster else overwhelming))
        return [candidates[at] for at in chosen]


def _best_products(factors: Design, scores: Array, bar: _Bar) -> list[Term]:
    ranked: list[tuple[float, tuple[int, int]]] = []
    for i, j in zip(*np.nonzero(np.triu(scores, 1) > _SLACK * bar.lenient / 2), strict=True):
        names = factors.terms[i].names + factors.terms[j].names
        if len(set(names)) == len(names) <= _MAX_DEGREE and scores[i, j] > _SLACK * bar.for_curve(*names) / 2:
            ranked.append((-float(f"{scores[i, j]:.3g}"), (i, j)))
    terms, centres, scales = factors.terms, factors.centres, factors.scales
    return [
        Product((terms[i], terms[j]), (centres[i], centres[j]), (scales[i], scales[j]))
        for i, j in sorted(pair for _, pair in sorted(ranked)[:_PRODUCTS])
    ]


def _stepwise(
    gram: Array, products: Array, lengths: Array, penalties: Array, room: int, start: list[int]
) -> tuple[float, list[int]]:
    """Drop what does not beat its penalty and add what does, one at a time. Returns the net gain too."""
    chosen, gain = list(start), 0.0
    for _ in range(4 * len(products)):
        inverse = invert(gram[np.ix_(chosen, chosen)])
        coefficients = inverse @ products[chosen]
        gain = float(coefficients @ products[chosen] - penalties[chosen].sum())
        worth = gains(coefficients, np.diag(inverse), np.diag(inverse)) - penalties[chosen]
        if worth.min(initial=0) < 0:
            chosen.pop(first_best(-worth))
            continue
        rests = np.diag(gram) - np.einsum("ij,ij->j", gram[chosen], inverse @ gram[chosen])
        worth = gains(products - coefficients @ gram[chosen], rests, lengths) - penalties
        if len(chosen) == room or worth.max() <= 0:
            break
        chosen.append(first_best(worth))
    return gain, chosen
