"""An analysis as one HTML file that needs no network, and as a short form for a notebook.

It prints the sections of any design's view, so it knows no method and works out no figure.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from markupsafe import Markup

from dagkit.designs.registry import METHODS
from dagkit.findings import Finding, listing, printable
from dagkit.identify.paths import biasing_edges
from dagkit.render.diagram import layout
from dagkit.render.document import Chart, Part, Section, Table, Text
from dagkit.render.drawing import draw
from dagkit.render.pages import prose, render
from dagkit.render.phrases import rows_used
from dagkit.render.rerun import own_files, rerun
from dagkit.render.views import citations, decision, view_of
from dagkit.results.analysis import Analysis


@dataclass(frozen=True)
class Slide:
    """The first page, which has to stand alone."""

    answer: str
    lead: tuple[Part, ...]
    chart: Chart | None
    warnings: tuple[Finding, ...]
    decision: Section | None


def report(analysis: Analysis) -> str:
    view, model = view_of(analysis), analysis.model
    summary, charts = view.summary(analysis), view.charts(analysis)
    slide = _slide(analysis, summary, charts)
    rest = tuple(part for part in summary[0].parts[1:] if part not in slide.lead)
    later = (Section("The estimates", rest), *summary[1:])
    on_slide = {part.name for part in (slide.chart, *slide.lead) if isinstance(part, Chart)}
    unseen = tuple(chart for chart in charts if chart.name not in on_slide)
    sections = _sections(analysis, later, view.details(analysis), unseen)
    treatment, outcome = (
        listing(model.about(node).label or node for node in nodes)
        for nodes in (model.treatments, model.outcomes)
    )
    friendly, files = _names(analysis)
    return render(
        "report.html",
        prose=partial(prose, files),
        friendly=partial(prose, friendly),
        title=printable(f"The effect of {treatment} on {outcome}"),
        basis=f"From {rows_used(analysis)}",
        page=slide,
        sections=list(sections),
        rerun=rerun(analysis),
        **_diagram(analysis),
    )


def short(analysis: Analysis) -> str:
    """The report's first page, as a fragment whose styles touch nothing around it."""
    view, (friendly, _) = view_of(analysis), _names(analysis)
    slide = _slide(analysis, view.summary(analysis), view.charts(analysis))
    slide = replace(slide, warnings=tuple(finding.in_python() for finding in slide.warnings))
    return render("short.html", page=slide, prose=partial(prose, friendly, python=True))


def _slide(analysis: Analysis, summary: tuple[Section, ...], charts: tuple[Chart, ...]) -> Slide:
    answer, *lead = summary[0].parts
    assert isinstance(answer, Text)
    # The chart of estimates says all that their table does, so the table waits for a later page.
    spared = (Finding, Table) if charts and charts[0].name == "estimates" else (Finding,)
    return Slide(
        answer.text,
        tuple(part for part in lead if not isinstance(part, spared)),
        charts[0] if charts else None,
        tuple(finding for finding in analysis.findings if finding.severity != "note"),
        decision.section(analysis) if analysis.decision else None,
    )


def _sections(
    analysis: Analysis, summary: tuple[Section, ...], details: tuple[Section, ...], charts: tuple[Chart, ...]
) -> Iterator[Section]:
    """What follows the graph. A section of the details takes the place of the summary's of the same title."""
    fuller = {section.title: section for section in details if section.title}
    merged = [fuller.pop(each.title or "", each) for each in summary]
    merged += [each for each in details if not each.title or each.title in fuller]
    for section in merged:
        if analysis.decision and section.title == decision.TITLE:
            continue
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


def _diagram(analysis: Analysis) -> dict[str, Any]:
    model = analysis.model
    if not layout.fits(model):
        caption = (
            f"With {len(model.graph.nodes):,} nodes the graph is too large to draw. Its text is at the end."
        )
        return {"diagram": "", "diagram_caption": caption}
    # An instrument often needs no controls, and then those of the method beside it say more.
    adjusting = next((e for e in (analysis.headline, *analysis) if e.adjusted), analysis.headline)
    controls = tuple(node for node in adjusting.adjusted if node in model.graph)
    drawing = draw(replace(model, adjust=controls))
    caption = "An arrow says that one thing may cause another, and a missing arrow says that it does not. "
    caption += "The graph is the analyst's claim, and every figure here depends on it."
    caption += f" The boxes are the controls of `{adjusting.method}`." if controls else ""
    if any(biasing_edges(model, controls)):
        caption += " Controls alone do not close the open paths: see the assumptions below."
    return {"diagram": Markup(drawing.svg), "diagram_caption": caption}


def _names(analysis: Analysis) -> tuple[dict[str, str], dict[str, str]]:
    """What to print for a name in backticks: on the first page, and on the others."""
    files, model = own_files(analysis), analysis.model
    # The first page is for someone who knows the labels and the chart, not the columns and the flags.
    friendly = {e.method: METHODS[e.method].title for e in analysis if e.method in METHODS}
    friendly |= {node: model.about(node).label or node for node in model.graph.nodes}
    return files | friendly, files
