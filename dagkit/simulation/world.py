"""The random noise of many rows, and the values that the equations give with that noise."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from dagkit.errors import InputError
from dagkit.graph.equation import Equation
from dagkit.graph.model import Model
from dagkit.simulation.draws import SCORED, Numbers, even_scores, even_uniforms, inside, scores, uniforms
from dagkit.simulation.evaluation import Column, Unworkable, evaluate, is_draw
from dagkit.simulation.quantiles import normal_cdf
from dagkit_estimators.core.threads import in_order

# How much a hidden common cause weighs beside a node's own noise. One link correlates two draws by 2/3.
_LINK_WEIGHT = 2**0.5
_BLOCK_CELLS = 50_000  # of noise, for a thread to draw at a time


@dataclass(frozen=True)
class World:
    """The same world gives the same noise every time, whatever is set by intervention."""

    model: Model
    rows: int
    key: tuple[object, ...]
    even: bool = False  # evenly spread noise, for averages

    def run(self, equations: Mapping[str, Equation], fixed: Mapping[str, Column]) -> dict[str, Column]:
        """Work out the equations, which come causes first. A node in `fixed` keeps its column."""
        columns, nodes = dict(fixed), [node for node in equations if node not in fixed]
        size = _BLOCK_CELLS // self.rows + 1

        # Noise needs no parents, so other threads draw it ahead. An equation with many draws gets the
        # later ones only as it uses them, which bounds the memory.
        def ahead(first: int) -> list[Iterable[Numbers]]:
            noises = (self._noises(node, equations[node]) for node in nodes[first : first + size])
            return [chain(list(islice(noise, 1)), noise) for noise in noises]

        with in_order(ahead, range(0, len(nodes), size)) as blocks:
            for node, noise in zip(nodes, chain.from_iterable(blocks), strict=True):
                columns[node] = self._column(node, equations[node], columns, noise)
        return columns

    def column(self, node: str, equation: Equation, parents: Mapping[str, Column]) -> Column:
        return self._column(node, equation, parents, self._noises(node, equation))

    def _column(
        self, node: str, equation: Equation, parents: Mapping[str, Column], noise: Iterable[Numbers]
    ) -> Column:
        try:
            return evaluate(equation, parents, noise, self.rows)
        except Unworkable as trouble:
            what, advice = trouble.args
            span = self.model.span(node, "equation")
            message = f"the equation of `{node}` {what}"
            raise InputError.of("bad-equation", message, advice, nodes=(node,), span=span) from None

    def _noises(self, node: str, equation: Equation) -> Iterator[Numbers]:
        """Draws are numbered from the last, which is 0."""
        draws = list(filter(is_draw, equation.steps))
        for at, step in enumerate(draws, 1):
            yield self._noise(node, len(draws) - at, scored=step.text in SCORED)

    def _noise(self, node: str, draw: int, *, scored: bool) -> Numbers:
        flat, normal = (even_uniforms, even_scores) if self.even else (uniforms, scores)
        spouses = self.model.graph.spouses[node]
        if draw or not spouses:
            return (normal if scored else flat)(self.rows, *self.key, node, draw)
        # A Gaussian copula: the draw keeps its distribution, and moves with the other end of each link.
        own = normal(self.rows, *self.key, node, draw)
        shared = sum(normal(self.rows, *self.key, sorted((node, other))) for other in spouses)
        mixed = (own + _LINK_WEIGHT * shared) / np.sqrt(1 + _LINK_WEIGHT**2 * len(spouses))
        return mixed if scored else inside(normal_cdf(mixed))
