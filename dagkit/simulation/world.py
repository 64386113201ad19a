"""Many rows of luck, and what the equations make of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import special

from dagkit.errors import InputError
from dagkit.graph.equation import Equation
from dagkit.graph.model import Model
from dagkit.simulation.draws import Numbers, inside, uniforms
from dagkit.simulation.evaluation import Column, Unworkable, evaluate

# How much a hidden common cause weighs beside a node's own luck. One link correlates two draws by 2/3.
_LINK_WEIGHT = 2**0.5


@dataclass(frozen=True)
class World:
    """The same world gives the same luck every time, whatever is set by intervention."""

    model: Model
    rows: int
    key: tuple[object, ...]
    source: Callable[..., Numbers] = uniforms

    def run(self, equations: Mapping[str, Equation], fixed: Mapping[str, Column]) -> dict[str, Column]:
        """Work out the equations, which come causes first. A node in `fixed` keeps its column."""
        columns = dict(fixed)
        for node, equation in equations.items():
            if node not in columns:
                columns[node] = self.column(node, equation, columns)
        return columns

    def column(self, node: str, equation: Equation, parents: Mapping[str, Column]) -> Column:
        try:
            return evaluate(equation, parents, lambda draw: self._luck(node, draw), self.rows)
        except Unworkable as trouble:
            what, advice = trouble.args
            span = self.model.span(node, "equation")
            message = f"the equation of `{node}` {what}"
            raise InputError.of("bad-equation", message, advice, nodes=(node,), span=span) from None

    def _luck(self, node: str, draw: int) -> Numbers:
        own = self.source(self.rows, *self.key, node, draw)
        spouses = self.model.graph.spouses[node]
        if draw or not spouses:
            return own
        # A Gaussian copula: the draw keeps its distribution, and moves with the other end of each link.
        shared = sum(
            special.ndtri(self.source(self.rows, *self.key, sorted((node, other)))) for other in spouses
        )
        mixed = (special.ndtri(own) + _LINK_WEIGHT * shared) / np.sqrt(1 + _LINK_WEIGHT**2 * len(spouses))
        return inside(special.ndtr(mixed))
