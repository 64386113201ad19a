"""Several analyses of one table, where the graph leaves open which is right."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dagkit.graph.directions import spell_edge
from dagkit.graph.graph import Edge
from dagkit.results.diagnostic import Diagnostic

if TYPE_CHECKING:
    from dagkit.results.analysis import Analysis


@dataclass(frozen=True)
class Possibility:
    cases: tuple[tuple[Edge, ...], ...]  # it holds under any one of these choices of directions
    analysis: "Analysis | None"  # None where no causal path remains, so that there is no effect


@dataclass(frozen=True)
class Possibilities(Diagnostic):
    each: tuple[Possibility, ...]
    range: tuple[float, float]  # of their effects

    def view(self) -> dict[str, Any]:
        each = [
            {
                "when": [list(map(spell_edge, arrows)) for arrows in one.cases],
                "analysis": one.analysis.to_dict() if one.analysis else None,
            }
            for one in self.each
        ]
        return {"range": self.range, "possibilities": each}
