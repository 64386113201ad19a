"""Pictures of a graph."""

from collections.abc import Iterable

from dagkit.graph.model import Model
from dagkit.render import drawing
from dagkit.render.drawing import Drawing


def draw(
    model: Model,
    *,
    adjust: str | Iterable[str] | None = None,
    treatment: str | Iterable[str] | None = None,
    outcome: str | Iterable[str] | None = None,
    legend: bool = True,
    verdict: bool = True,
) -> Drawing:
    """A picture that shows in a notebook, and that `.save(path)` writes as SVG, PNG or PDF.

    With `adjust`, it shows which paths those controls close and open. With `verdict=False` it gives
    away neither roles nor paths, for an exercise.
    """
    asked = model.asking(treatment=treatment, outcome=outcome, adjust=adjust)
    return drawing.draw(asked, legend=legend, verdict=verdict)
