"""`dagkit.estimate`: the effect, by the methods that the graph justifies."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dagkit import files
from dagkit.api.display import Displayed
from dagkit.api.models import required
from dagkit.designs.run import analyse
from dagkit.errors import InputError
from dagkit.findings import ticked
from dagkit.graph.model import Model, Names
from dagkit.options import names
from dagkit.progress import working
from dagkit.render.document import Section
from dagkit.render.views import view_of
from dagkit.results import analysis as results

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Analysis(Displayed, results.Analysis):
    """Estimates side by side, with the one to quote and the findings."""

    def sections(self) -> tuple[Section, ...]:
        return view_of(self).summary(self)

    def plot(self, name: str | None = None) -> "Figure":
        """The main chart, or the one with this name."""
        charts = {chart.name: chart for chart in view_of(self).charts(self)}
        if name is not None and name not in charts:
            raise InputError.of(
                "bad-option", f"this analysis has no plot `{name}`", f"it has {ticked(charts)}"
            )
        return charts[name or next(iter(charts))].draw()

    def table(self, name: str) -> "pd.DataFrame":
        """`estimates`, or a table of the headline or else of the first method that has one of this name."""
        if name == "estimates":
            return self.to_frame()
        for estimate in (self.headline, *self.estimates):
            if name in estimate.tables:
                return estimate.table(name)
        offered = dict.fromkeys(["estimates", *(table for e in self.estimates for table in e.tables)])
        raise InputError.of(
            "bad-option", f"this analysis has no table `{name}`", f"it has {', '.join(offered)}"
        )

    def report(self, path: files.StrPath) -> None:
        """Write the report: one HTML file that works offline."""
        ending = Path(path).suffix.lower()
        if ending in (".pdf", ".docx", ".pptx"):
            advice = "end the name in `.html`; for a PDF, print that from a browser"
            raise InputError.of("bad-file", f"the report is HTML, so `{path}` would not open", advice)
        # Under any other ending, a file that is already there is hardly an earlier report.
        guard = nullcontext() if ending in (".html", ".htm") else files.guarded("report")
        with working("Writing the report"), guard:
            from dagkit.render.report import report
            from dagkit.render.rerun import own_files

            files.write(path, report(self), inputs=own_files(self))

    def _repr_html_(self) -> str:
        from dagkit.render.report import short

        return short(self)


def estimate(
    model: Model,
    data: Any,
    method: Names | None = None,
    estimand: str | None = None,
    assume_no: Names = (),
    *,
    treatment: Names | None = None,
    outcome: Names | None = None,
    adjust: Names | None = None,
    selected: Names | None = None,
    **options: Any,
) -> Analysis:
    """The effect of the treatment on the outcome. The graph supplies the controls and the instruments.

    `data` is a pandas, Polars or Dask frame, or a path, and is never written to. When the graph or the
    data cannot support an answer, this raises a `DagkitError`. `dagkit estimate --help` lists the options.
    """
    model = required(model).asking(treatment=treatment, outcome=outcome, adjust=adjust, selected=selected)
    with working("Estimating"):
        found = analyse(model, data, names(method), estimand, names(assume_no), options)
    return Analysis(**vars(found))
