"""Which of a few candidate terms earn their place beside a model and each other."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from dagkit_estimators.core.design import evaluate
from dagkit_estimators.core.glm import GlmFit
from dagkit_estimators.core.rows import Array, Block, Rows
from dagkit_estimators.core.terms import (
    Along,
    Hinge,
    Index,
    Level,
    Log,
    Number,
    Product,
    Rule,
    Term,
    is_jump,
    shape_of,
)
from dagkit_estimators.core.variance import sandwich
from dagkit_estimators.nuisance.residuals import Beside, Residuals, working
from dagkit_estimators.nuisance.shapes import OWN, STEP_PENALTY, first_best, gains

_LENIENT = 4.0


@dataclass(frozen=True)
class Bar:
    """The score statistic that a term must reach."""

    strict: float
    lenient: float
    curved: frozenset[str]
    indexes: frozenset[Index]

    @classmethod
    def of(cls, model: GlmFit, count: float) -> Self:
        design = model.design
        # In a long table, a term below this could move an estimate by a twentieth of its error at most.
        negligible = np.sqrt(count) / 20
        # Schwarz's penalty, raised for a wide design, which offers many more products by chance.
        strict = max(np.log(max(count, (len(design.terms) - len(design.added) + 1) ** 4)) + 2, negligible)
        # Once a variable is known to be curved, many small misfits add up to a bias, while a needless
        # term costs least squares next to nothing. In a logit it would cost overlap.
        curved = {name for term in design.added if not is_jump(term) for name in term.names}
        lenient = max(_LENIENT, negligible) if model.response.family == "linear" else strict
        return cls(
            strict,
            lenient,
            frozenset(curved),
            frozenset(each for term in design.added for each in indexes_in(term)),
        )

    def for_curve(self, *names: str) -> float:
        return self.lenient if self.curved.issuperset(names) else self.strict

    def for_term(self, term: Term) -> float:
        # Until a weighted sum is in the model, each of its weights is one more thing that was fitted.
        unproven = [index for index in indexes_in(term) if index not in self.indexes]
        return self._for_shape(term) + self.strict * sum(len(index.terms) - 1 for index in unproven)

    def _for_shape(self, term: Term) -> float:
        if _is_broad(shape_of(term)) and self.curved.issuperset(term.names):
            return self.lenient
        factors = [factor.term for factor in term.factors] if isinstance(term, Product) else []
        # A curve that has shown no effect alone is one of very many, as a step is.
        unheard_of = any(
            not (isinstance(f, Number | Level) or self.curved.issuperset(f.names)) for f in factors
        )
        # A rule is the best of all pairs of places, where a step is the best of all places.
        return (self.strict + STEP_PENALTY * (unheard_of or is_jump(term))) * (1 + isinstance(term, Rule))


def indexes_in(term: Term) -> list[Index]:
    if isinstance(term, Product):
        return [index for factor in term.factors for index in indexes_in(factor.term)]
    return [term.index] if isinstance(term, Along) else []


def _is_broad(term: Term) -> bool:
    """Whether most rows have a say in the term. One that a tail decides can go wild in the other arm."""
    if isinstance(term, Product):
        return all(_is_broad(f.term) and not isinstance(f.term, Product | Along) for f in term.factors)
    return not (is_jump(term) or isinstance(term, Hinge | Log))


def worthwhile(
    rows: Rows, left: Residuals, candidates: list[Term], bar: Bar, room: int, cluster: str | None
) -> list[Term]:
    """At most `room` of the candidates."""
    model, noise = left.model, left.noise
    beside = Beside.of(rows, model, partial(evaluate, candidates))
    penalties = np.array([bar.for_term(term) for term in candidates]) * noise
    smooth = [at for at, term in enumerate(candidates) if not (is_jump(term) or isinstance(term, Product))]

    def choose(bars: Array) -> list[int]:
        tries = [_stepwise(beside, bars, room, start) for start in dict.fromkeys([(), tuple(smooth[:room])])]
        return tries[first_best(np.array([worth for worth, _ in tries]))][1]

    def inflation(at: list[int]) -> Array:
        some = beside.only(at)
        scores = partial(_scores, model, [candidates[each] for each in at], some, not cluster)
        robust = np.diag(sandwich(rows, scores, cluster).meat)
        return np.maximum(gains(np.sqrt(robust / noise), np.diag(some.gram), some.lengths), 1)

    # A few wild rows, or the rows of one cluster, give less evidence than their number suggests. So a
    # term's bar rises by the ratio of its robust variance to the model's. Few terms need that worked out.
    chosen, tested = choose(penalties), list[int]()
    while not set(chosen) <= set(tested):
        fresh = [at for at in range(len(candidates)) if at not in tested] if tested else chosen
        penalties[fresh] *= inflation(fresh)
        chosen, tested = choose(penalties), [*tested, *fresh]
    return [candidates[at] for at in chosen]


def _scores(model: GlmFit, candidates: list[Term], beside: Beside, jackknife: bool, block: Block) -> Array:
    """Each row's part in each candidate's score.

    A strong term in few rows would count its own effect as noise. The `jackknife` takes out that effect
    as the other rows show it, and so still leaves a lone wild row its residual.
    """
    matrix = model.design.matrix(block)
    weights, residuals = working(model, matrix, block)
    own = evaluate(candidates, block) - matrix @ beside.explained
    scores = own * residuals[:, None]
    if not jackknife:
        return np.asarray(scores)
    squares, whole = own * own if weights is None else own * own * weights[:, None], np.diag(beside.gram)
    rest = np.maximum(whole - squares, OWN * beside.lengths + 1e-300)
    return np.asarray(scores - squares * (beside.products - scores) / rest)


def _stepwise(beside: Beside, penalties: Array, room: int, start: tuple[int, ...]) -> tuple[float, list[int]]:
    """Drop what does not beat its penalty and add what does, one at a time. Returns the net gain too.

    Reference: Goodnight (1979). Once a term is swept in, its row holds its coefficient and its variance.
    """
    table, least = np.column_stack([beside.gram, beside.products]), OWN * beside.lengths
    held, chosen = np.zeros(len(table), dtype=bool), list[int]()

    def toggle(at: int) -> None:
        row, column = table[at] / (pivot := table[at, at]), table[:, at].copy()
        table[:] -= column[:, None] * row
        table[at], table[:, at], table[at, at] = row, -column / pivot, 1 / pivot
        chosen.remove(at) if held[at] else chosen.append(at)
        held[at] ^= True

    for at in start:
        if table[at, at] > least[at]:
            toggle(at)
    for _ in range(4 * len(table)):
        pivots = table.diagonal()
        worth = table[:, -1] ** 2 / np.where(held | (pivots > least), pivots, np.inf) - penalties
        if (losses := np.where(held, -worth, 0)).max() > 0:
            toggle(first_best(losses))
        elif len(chosen) < room and (rises := np.where(held, 0, worth)).max() > 0:
            toggle(first_best(rises))
        else:
            break
    return float(table[held, -1] @ beside.products[held] - penalties[held].sum()), chosen
