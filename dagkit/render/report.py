"""An analysis as one HTML file that needs no network, and as a short form for a notebook.

It prints the sections of any design's view, so it knows no method and works out no figure.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from dagkit.analysis.results import Analysis
from dagkit.analysis.table import METHODS
from dagkit.findings import Finding, capital, listing, printable
from dagkit.identify.paths import biasing_edges
from dagkit.render import palette
from dagkit.render.diagram import layout
from dagkit.render.document import Chart, Part, Section, Table, Text
from dagkit.render.drawing import draw
from dagkit.render.plots.inline import svg
from dagkit.render.rerun import own_files, rerun
from dagkit.render.views import citations, decision, view_of

_TICKED = re.compile("`([^`]+)`")
_INTERVAL = re.compile(r"(\(95% interval: [^()]*\)\.?)")
_MINUS = re.compile(r"(?<![\w-])-(?=[^\w\s-]?[\d∞])")
_ARROWS = {" <-> ": " ↔ ", " -> ": " → ", " <- ": " ← "}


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
    sections = _sections(analysis, later, view.details(analysis), charts[1:])
    treatment, outcome = (
        listing(model.about(node).label or node for node in nodes)
        for nodes in (model.treatments, model.outcomes)
    )
    read, used = analysis.rows_read, analysis.rows_used
    return _render(
        "report.html",
        analysis,
        title=printable(f"The effect of {treatment} on {outcome}"),
        basis=f"From {used:,} rows" if used == read else f"From {used:,} of {read:,} rows",
        page=slide,
        sections=list(sections),
        rerun=rerun(analysis),
        **_diagram(analysis),
    )


def short(analysis: Analysis) -> str:
    """The report's first page, as a fragment whose styles touch nothing around it."""
    view = view_of(analysis)
    return _render(
        "short.html", analysis, page=_slide(analysis, view.summary(analysis), view.charts(analysis))
    )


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


def _render(template: str, analysis: Analysis, **values: Any) -> str:
    files, model = own_files(analysis), analysis.model
    # The first page is for someone who knows the labels and the chart, not the columns and the flags.
    friendly = {e.method: METHODS[e.method].title for e in analysis if e.method in METHODS}
    friendly |= {node: model.about(node).label or node for node in model.graph.nodes}
    printers = {"prose": partial(_prose, files), "friendly": partial(_prose, files | friendly)}
    return _environment().get_template(template).render(**printers, **values).lstrip()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("dagkit.render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # each template is compiled to be used once
    )
    environment.globals.update(
        colour=palette, picture=_picture, sentence=_sentence, kind_of=lambda part: type(part).__name__
    )
    return environment


def _prose(shown_as: Mapping[str, str], text: str) -> Markup:
    """Plain text as HTML. What stands in backticks is set apart, under the name it has in `shown_as`."""
    # Every second piece stood between backticks.
    return Markup("").join(
        Markup("<code>{}</code>").format(printable(shown_as.get(piece, piece)))
        if index % 2
        else _typeset(piece)
        for index, piece in enumerate(_TICKED.split(printable(text)))
    )


def _typeset(text: str) -> Markup:
    for typed, arrow in _ARROWS.items():
        text = text.replace(typed, arrow)
    pieces = _INTERVAL.split(_MINUS.sub("−", text))
    return Markup("").join(
        Markup('<span class="interval">{}</span>').format(piece) if index % 2 else piece
        for index, piece in enumerate(pieces)
    )


def _sentence(message: str) -> str:
    return capital(message) + ("" if message.endswith((".", "?", "!")) else ".")


def _picture(chart: Chart) -> Markup:
    return Markup(svg(chart.draw(), chart.caption.replace("`", "")))
