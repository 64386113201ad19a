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
    """Draw the graph, with its roles and its open and closed paths.

    Parameters
    ----------
    model : Model
        The graph, and the question asked of it.
    treatment, outcome, adjust, selected : str or list of str, optional
        Take the place of the model's statements. `adjust=[]` means no controls.
    legend : bool, default True
        Whether to add a key to the colours and shapes.
    verdict : bool, default True
        False hides the roles and paths, for an exercise.

    Returns
    -------
    Drawing
        It shows in a notebook, and `.save(path)` writes it as SVG, PNG or PDF.
    """
    asked = required(model).asking(treatment=treatment, outcome=outcome, adjust=adjust, selected=selected)
    return drawing.draw(asked, legend=legend, verdict=verdict)
