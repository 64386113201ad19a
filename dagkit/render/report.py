"""An analysis as one HTML file that needs no network, and as a short form for a notebook.

It prints the sections of any design's view, so it knows no method and works out no figure.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from dagkit.designs.registry import METHODS
from dagkit.findings import Finding, listing, printable
from dagkit.graph.model import Model
from dagkit.identify.paths import biasing_edges
from dagkit.render.diagram import layout
from dagkit.render.document import Chart, Section
from dagkit.render.drawing import draw
from dagkit.render.pages import prose, render
from dagkit.render.phrases import rows_used
from dagkit.render.rerun import own_files, rerun
from dagkit.render.views import citations, decision, first_page, view_of
from dagkit.results.analysis import Analysis

if TYPE_CHECKING:
    from dagkit.designs.targeting.results import Targeting


def report(analysis: Analysis) -> str:
    view = view_of(analysis)
    summary, charts = view.summary(analysis), view.charts(analysis)
    page = first_page.of(analysis, summary, charts)
    later = (Section("The estimates", summary[0].parts[1:]), *summary[1:])
    unseen = tuple(chart for chart in charts if chart.name not in page.charts)
    # An instrument often needs no controls, and then those of the method beside it say more.
    adjusting = next((e for e in (analysis.headline, *analysis) if e.adjusted), analysis.headline)
    # The controls of several steps would be drawn as wrong if they were all boxed at once.
    boxed = () if analysis.design == "steps" else adjusting.adjusted
    return render(
        "report.html",
        prose=partial(prose, own_files(analysis)),
        friendly=partial(prose, _friendly(analysis)),
        title=_title("The effect of", analysis.model),
        basis=f"From {rows_used(analysis)}",
        page=page,
        sections=list(_sections(analysis, later, view.details(analysis), unseen)),
        rerun=rerun(analysis),
        **_diagram(analysis.model, boxed, f"the controls of `{adjusting.method}`"),
    )


def short(analysis: Analysis) -> str:
    """The report's first page, as a fragment whose styles touch nothing around it."""
    view = view_of(analysis)
    page = first_page.of(analysis, view.summary(analysis), view.charts(analysis))
    page = replace(page, warnings=tuple(finding.in_python() for finding in page.warnings))
    return render("short.html", page=page, prose=partial(prose, _friendly(analysis), python=True))


def targeting_report(found: "Targeting") -> str:
    from dagkit.render.views import targeting as view

    files = own_files(found)
    checked, *rest = view.details(found)
    sections = [replace(checked, parts=(*view.charts(found)[1:], *checked.parts)), *rest, view.methods(found)]
    return render(
        "report.html",
        prose=partial(prose, files),
        friendly=partial(prose, files | _labels(found.model)),
        title=_title("Whom to treat: the effect of", found.model),
        basis=f"From {found.rows_used:,} rows",
        page=view.opening(found),
        sections=sections + [Section("Warnings and notes", found.findings)] * bool(found.findings),
        rerun=rerun(found, "target"),
        **_diagram(found.model, found.adjusted, "the controls"),
    )


def _title(opening: str, model: Model) -> str:
    treatment, outcome = (
        listing(map(_labels(model).__getitem__, nodes)) for nodes in (model.treatments, model.outcomes)
    )
    return printable(f"{opening} {treatment} on {outcome}")


def _sections(
    analysis: Analysis, summary: tuple[Section, ...], details: tuple[Section, ...], charts: tuple[Chart, ...]
) -> Iterator[Section]:
    """What follows the graph. A section of the details takes the place of the summary's of the same title."""
    fuller = {section.title: section for section in details if section.title}
    merged = [fuller.pop(each.title or "", each) for each in summary]
    merged += [each for each in details if not each.title or each.title in fuller]
    for section in merged:
        if section.title == decision.ADVICE:  # it is on the first page
            continue
        if section.title == decision.TITLE:
            section = Section("The money, method by method", section.parts[1:])
        if parts := tuple(part for part in section.parts if not isinstance(part, Finding)):
            yield replace(section, parts=parts)
    placed = {
        part.name for section in (*summary, *details) for part in section.parts if isinstance(part, Chart)
    }
    if rest := tuple(chart for chart in charts if chart.name not in placed):
        yield Section("Diagnostics", rest)
    if analysis.findings:
        yield Section("Warnings and notes", analysis.findings)
    yield citations.section(analysis)


def _diagram(model: Model, adjusted: tuple[str, ...], boxes: str) -> dict[str, Any]:
    if not layout.fits(model):
        caption = (
            f"With {len(model.graph.nodes):,} nodes the graph is too large to draw. Its text is at the end."
        )
        return {"diagram": "", "diagram_caption": caption}
    controls = tuple(node for node in adjusted if node in model.graph)
    drawing = draw(replace(model, adjust=controls))
    caption = "An arrow says that one thing may cause another, and a missing arrow says that it does not. "
    caption += "The graph is the analyst's claim, and every figure here depends on it."
    caption += f" The boxes are {boxes}." if controls else ""
    if any(biasing_edges(model, controls)):
        caption += " Controls alone do not close the open paths: see the assumptions below."
    return {"diagram": Markup(drawing.svg), "diagram_caption": caption}


def _friendly(analysis: Analysis) -> dict[str, str]:
    """The first page is for someone who knows the labels and the chart, not the columns and the flags."""
    titles = {e.method: METHODS[e.method].title for e in analysis if e.method in METHODS}
    return own_files(analysis) | titles | _labels(analysis.model)


def _labels(model: Model) -> dict[str, str]:
    return {node: model.about(node).label or node for node in model.graph.nodes}
