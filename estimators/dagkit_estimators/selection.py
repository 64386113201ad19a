"""Choose the terms that give each variable its shape.

A graph says which variables to adjust for, and nothing of how they act. Each round fits the model
so far, screens every shape and product against its residuals in one pass, and in a second pass
tests the few that look promising, jointly and exactly. Terms enter while they beat a penalty a
little stiffer than Schwarz's. What any response needs is kept for all of them, so a term is missed
only when it matters little to both treatment and outcome, and the bias is the product of the two.

Reference: Friedman (1991) for hinges and their products; Belloni, Chernozhukov and Hansen (2014)
for selecting on both sides.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dagkit_estimators.design import Design, evaluate, levels
from dagkit_estimators.glm import Fit, Response, fit
from dagkit_estimators.matrix import Matrix, invert
from dagkit_estimators.moments import Moments
from dagkit_estimators.rows import Array, Block, Rows, size
from dagkit_estimators.shapes import MIN_ROWS, STEP_PENALTY, Histogram, first_best, gains, survey
from dagkit_estimators.terms import Level, Number, Product, Step, Term
from dagkit_estimators.variance import spread

MAX_ADDED = 40  # for each response
_ROUNDS = 6
_PRODUCTS = 16  # tested exactly in each round
_MAX_DEGREE = 3
_COMMON_LEVEL = 0.04  # the share of rows that lets one of many levels enter a product
_SLACK = 0.6  # the screen is approximate, so it passes what reaches this share of the penalty


def select_terms(
    rows: Rows, design: Design, responses: Sequence[Response], cluster: str | None = None
) -> Design:
    """The design, with the terms added that any of the responses needs. List the outcome first."""
    count = rows.fold(size)
    if count < 2 * MIN_ROWS or not design.variables:
        return design
    standardised = zip(design.terms, design.centres, design.scales, strict=True)
    histograms = survey(
        rows, [(t.name, mean, sd) for t, mean, sd in standardised if isinstance(t, Number)], count
    )
    grids = [histogram.grid for histogram in histograms]
    rows = rows.transform(lambda block: {**block, **{_cell(grid.name): grid.cells(block) for grid in grids}})
    search = _Search(rows, histograms, _levels_by_size(rows, design), cluster)
    for response in responses:
        design = search.extend(design, response)
    return design


def _cell(name: str) -> str:
    return f"\0cell {name}"


def _levels_by_size(rows: Rows, design: Design) -> list[Term]:
    """The levels that may enter a product, in an order that does not depend on their labels."""
    categories = [variable for variable in design.variables if variable.levels]
    counts = rows.fold(lambda b: [np.bincount(b[c.name], minlength=len(c.levels or ())) for c in categories])
    return [
        levels(category)[code]
        for category, sizes in zip(categories, counts, strict=True)
        for code in np.argsort(-sizes, kind="stable")
        if MIN_ROWS <= sizes[code] < sizes.sum()
        and (category not in design.wide or sizes[code] >= _COMMON_LEVEL * sizes.sum())
    ]


def _working(model: Fit, block: Block) -> tuple[Matrix, Array, Array, Array]:
    """The matrix, the rows in use, their weights and their residuals."""
    matrix, used = model.design.matrix(block), model.response.used(block)
    mean, slope = model.response.curve(matrix @ model.coefficients)
    return matrix, used, used * slope, used * (block[model.response.name] - mean)


@dataclass(frozen=True)
class _Search:
    rows: Rows
    histograms: list[Histogram]
    levels: list[Term]
    cluster: str | None

    def extend(self, design: Design, response: Response) -> Design:
        moments = self.rows.fold(lambda b: Moments.of(b[response.name][:, None], response.used(b)))
        count, mean = moments.weight, float(moments.mean[0])
        informative = count * min(mean, 1 - mean) if response.family == "logit" else count
        room = min(MAX_ADDED, int(informative / 10), int(count - design.width) // 10)
        # In a large table, terms below the second bound could move an estimate by a twentieth of its error.
        penalty = max(np.log(max(count, 1)) + 2, np.sqrt(count) / 20)
        model = None
        for _ in range(_ROUNDS):
            if room < 1 or not moments.sd[0]:
                break
            model = fit(self.rows, design, response, model, rough=True)
            candidates, noise = self._screen(model, _SLACK * penalty, float(moments.sd[0]))
            chosen = self._test(model, candidates, noise, penalty, room) if candidates else []
            if not chosen:
                break
            design = Design.of(self.rows, design.variables, [*design.added, *chosen])
            room -= len(chosen)
        return design

    def _screen(self, model: Fit, least: float, sd: float) -> tuple[list[Term], float]:
        """The promising terms, and the variance of the noise to judge them by."""
        design, grids = model.design, [histogram.grid for histogram in self.histograms]
        factors, centres, scales = self._factors(design)

        def summarise(block: Block) -> tuple[list[Array], Array, Array]:
            _, used, weights, residuals = _working(model, block)
            cells = [block[_cell(grid.name)].astype(np.intp) for grid in grids]
            sums = [
                np.array([np.bincount(at, values, grid.size) for values in (used, weights, residuals)])
                for grid, at in zip(grids, cells, strict=True)
            ]
            columns = np.ones((len(factors) + 1, len(used)))
            columns[1:] = ((evaluate(factors, block) - centres) / scales).T
            squares = columns * columns
            pairs = [(columns * residuals) @ columns.T, (columns * weights) @ columns.T]
            pairs += [(squares * weights) @ squares.T]
            return sums, np.array(pairs), np.array([used.sum(), weights.sum(), residuals @ residuals])

        sums, (products, means, lengths), (count, weight, squares) = self.rows.fold(summarise)
        noise = 1.0 if model.response.family == "logit" else squares / weight * count / (count - model.rank)
        if squares < 1e-12 * count * sd**2:
            return [], noise
        candidates = []
        for histogram, (used, weights, residuals) in zip(self.histograms, sums, strict=True):
            held = [
                term
                for term in design.terms
                if not isinstance(term, Product) and term.name == histogram.grid.name
            ]
            candidates += histogram.promising(
                held, np.array([used, weights, residuals / np.sqrt(noise)]), least
            )
        scores = gains(products, lengths - means**2 / weight, lengths)[1:, 1:] / noise
        # The screen overstates how much of a product is new, and so understates its score.
        pairs = [
            (-float(f"{scores[i, j]:.6g}"), i, j)
            for i, j in zip(*np.nonzero(np.triu(scores, 1) > least / 2), strict=True)
            if len({*factors[i].names, *factors[j].names})
            == len(factors[i].names + factors[j].names)
            <= _MAX_DEGREE
        ]
        for _, i, j in sorted(pairs)[:_PRODUCTS]:
            candidates.append(
                Product((factors[i], factors[j]), (centres[i], centres[j]), (scales[i], scales[j]))
            )
        return candidates, noise

    def _factors(self, design: Design) -> tuple[list[Term], Array, Array]:
        """The terms that may be multiplied, with their means and spreads."""
        at = [index for index, term in enumerate(design.terms) if not isinstance(term, Level)]
        common = self.levels
        totals, count = self.rows.fold(lambda b: (evaluate(common, b).sum(axis=0), size(b)))
        shares = totals / count
        return (
            [*(design.terms[index] for index in at), *common],
            np.concatenate([design.centres[at], shares]),
            np.concatenate([design.scales[at], np.sqrt(shares * (1 - shares))]),
        )

    def _test(
        self, model: Fit, candidates: list[Term], noise: float, penalty: float, room: int
    ) -> list[Term]:
        """The candidates that earn their place beside the model and each other."""

        def summarise(block: Block) -> tuple[Array, Array, Array, Array, Array]:
            matrix, _, weights, residuals = _working(model, block)
            values = evaluate(candidates, block)
            weighted = values * weights[:, None]
            own = values.T @ weighted
            return (
                matrix.gram(weights),
                matrix.totals(weighted),
                own,
                matrix.totals(residuals),
                residuals @ values,
            )

        gram, cross, own, gradient, products = self.rows.fold(summarise)
        explained = invert(gram) @ cross
        rests, products = own - cross.T @ explained, products - gradient @ explained
        penalties = np.array([penalty + STEP_PENALTY * isinstance(term, Step) for term in candidates]) * noise
        smooth = [at for at, term in enumerate(candidates) if not isinstance(term, Step | Product)][:room]

        def choose(bars: Array) -> list[int]:
            tries = [_stepwise(rests, products, np.diag(own), bars, room, start) for start in ([], smooth)]
            return tries[first_best(np.array([worth for worth, _ in tries]))][1]

        chosen = choose(penalties)
        if chosen and self.cluster:
            # Rows of one cluster repeat each other's evidence, so each term's bar rises by its design effect.
            def scores(block: Block) -> Array:
                matrix, _, _, residuals = _working(model, block)
                return np.asarray((evaluate(candidates, block) - matrix @ explained) * residuals[:, None])

            clustered = np.diag(spread(self.rows, scores, self.cluster).meat)
            effects = gains(np.sqrt(clustered / noise), np.diag(rests), np.diag(own))
            chosen = choose(penalties * np.maximum(effects, 1))
        return [candidates[at] for at in chosen]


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
