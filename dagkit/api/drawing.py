"""Pictures of a graph."""

from dagkit.api.models import required
from dagkit.graph.model import Model, Names
from dagkit.render import drawing
from dagkit.render.drawing import Drawing


def draw(
    model: Model,
    *,
    adjust: Names | None = None,
    treatment: Names | None = None,
    outcome: Names | None = None,
    selected: Names | None = None,
    legend: bool = True,
    verdict: bool = True,
) -> Drawing:
    """A picture that shows in a notebook, and that `.save(path)` writes as SVG, PNG or PDF.

    With `adjust`, it shows which paths those controls close and open. With `verdict=False` it gives
    away neither roles nor paths, for an exercise.
    """
    asked = required(model).asking(treatment=treatment, outcome=outcome, adjust=adjust, selected=selected)
    return drawing.draw(asked, legend=legend, verdict=verdict)
