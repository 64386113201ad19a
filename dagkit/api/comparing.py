"""`dagkit.compare`: what two graphs disagree on, and whether it matters."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dagkit.api.display import Displayed
from dagkit.api.models import required
from dagkit.errors import DagkitError
from dagkit.graph.model import Model, Names
from dagkit.identify.comparison import Rivals
from dagkit.options import reject_unknown
from dagkit.progress import working
from dagkit.render.document import Section
from dagkit.render.views import comparison as view
from dagkit.tables.options import ReadOptions

if TYPE_CHECKING:
    from dagkit.designs.contest import Showing
    from dagkit.render.drawing import Drawing


@dataclass(frozen=True, repr=False)
class Comparison(Displayed):
    rivals: Rivals
    names: tuple[str, ...]
    data: tuple["Showing", ...] = ()  # for each graph, its `.tests` and its `.analysis`

    @property
    def adjustment_set(self) -> frozenset[str] | None:
        """Controls that are valid in both graphs, or None if there are none."""
        return None if self.rivals.common is None else frozenset(self.rivals.common)

    def sections(self) -> tuple[Section, ...]:
        return view.summary(self.rivals, self.names, self.data)

    def draw(self) -> "Drawing":
        """Both graphs in one drawing, which shows in a notebook and has `.save(path)`."""
        from dagkit.render.drawing import draw_both

        return draw_both(self.rivals, self.names)

    def to_dict(self) -> dict[str, Any]:
        rivals = self.rivals
        graphs: list[dict[str, Any]] = [
            {
                "name": name,
                "adjust": list(plan.adjustment.nodes) if plan.adjustment else None,
                "valid_in_the_other": holds,
                "claims_alone": [{"x": each.x, "y": each.y, "given": list(each.given)} for each in claims],
            }
            for name, plan, holds, claims in zip(
                self.names, rivals.plans, rivals.survive, rivals.claims, strict=True
            )
        ]
        for graph, each in zip(graphs, self.data, strict=False):
            graph |= {"contradicted": bool(each.tests.failed), "data": each.tests.to_dict()}
            graph["analysis"] = each.analysis.to_dict() if each.analysis else None
            graph["refusal"] = each.refusal.to_dict() if each.refusal else None
        return {
            "valid_in_both": None if rivals.common is None else list(rivals.common),
            "differences": [
                {"edges": list(each.lines), "matters": each.matters} for each in rivals.differences
            ],
            "graphs": graphs,
        }

    def _repr_html_(self) -> str:
        try:
            return self.draw().svg + super()._repr_html_()
        except DagkitError:  # too large to draw
            return super()._repr_html_()


def compare(
    a: Model,
    b: Model,
    data: Any = None,
    *,
    treatment: Names | None = None,
    outcome: Names | None = None,
    **reading: Any,
) -> Comparison:
    """Find what two graphs disagree on, and whether it changes the analysis.

    Parameters
    ----------
    a, b : Model
        Two graphs of one question.
    data : DataFrame or path, optional
        A table against which to test both, and from which to estimate the effect under each.
    treatment, outcome : str or list of str, optional
        Take the place of both models' statements.
    reading : keyword arguments
        How to read the table, as for `check`.

    Returns
    -------
    Comparison
        With `.adjustment_set`, `.draw()` and `.to_dict()`.
    """
    reject_unknown(reading, (ReadOptions,))
    rivals = Rivals.of(*(required(each).asking(treatment=treatment, outcome=outcome) for each in (a, b)))
    names = tuple(Path(model.source or "").name for model in (a, b))
    names = names if all(names) and len(set(names)) == 2 else ("A", "B")
    with working("Comparing the graphs"):
        assert rivals.plans  # a question that cannot be understood is refused now
        if data is None:
            return Comparison(rivals, names)
        from dagkit.designs.contest import contest

        return Comparison(rivals, names, contest(rivals, data, reading))
