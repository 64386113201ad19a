"""What a table has against the graph: in the verdict, on the canvas and in the report."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from dagkit.editor.own_table import OwnTable
from dagkit.editor.sources import Simulated, Source, fresh_analysis, tests_of
from dagkit.errors import DagkitError
from dagkit.findings import Finding
from dagkit.graph.model import Model
from dagkit.identify.design import design_of
from dagkit.identify.plan import make_plan

if TYPE_CHECKING:
    from dagkit.designs.rows.implications import DataCheck


def objections(model: Model, source: Source) -> dict[str, Any]:
    """Simulated rows agree with the graph that made them, so they are not tested."""
    if isinstance(source, Simulated) or len(model.graph.nodes) - len(model.unobserved) < 2:
        return {"tests": [], "repairs": []}
    check = tests_of(model, source)
    tests = [test.to_dict() | {"evidence": test.evidence} for test in check.tests if test.p is not None]
    found: dict[str, Any] = {"tests": tests, "repairs": []}
    if check.failed:
        found |= {"sentence": _count(check), "harmless": _harmless(model, check)}
    return found


def report(model: Model, source: Source) -> str:
    """What `dagkit estimate --report` writes, and on its first page what only the editor knows."""
    from dagkit.render.report import report as page

    analysis = fresh_analysis(model, source)
    return page(replace(analysis, findings=(*_warnings(model, source), *analysis.findings)))


def _warnings(model: Model, source: Source) -> list[Finding]:
    if isinstance(source, OwnTable):
        return _contradictions(model, source)
    message = (
        "every figure here comes from rows simulated from the graph, and says nothing about the real world"
    )
    advice = "for a report on your own table, choose it in the editor"
    return [Finding("simulated-data", "warning", message, advice)]


def _contradictions(model: Model, table: OwnTable) -> list[Finding]:
    try:
        check = tests_of(model, table)
    except DagkitError as error:
        message = f"the graph was not tested against the table: {error.findings[0].message}"
        return [Finding("graph-not-tested", "warning", message, error.findings[0].help)]
    if not check.failed:
        return []
    advice = "the controls stay valid, because every failed claim is about two of them"
    if not _harmless(model, check):
        advice = "mend the graph before you rely on the estimate"
    each = [replace(finding, severity="note") for finding in check.findings if finding.severity == "error"]
    return [Finding("contradicted-by-data", "warning", _count(check), advice), *each]


def _count(check: "DataCheck") -> str:
    tested = sum(test.p is not None for test in check.tests)
    return f"the data contradict {len(check.failed):,} of the graph's {tested:,} claim{'s' * (tested > 1)}"


def _harmless(model: Model, check: "DataCheck") -> bool:
    """Whether the controls stay valid however each failed pair is really joined.

    An arrow between two controls opens nothing, since its tail is held fixed. A hidden cause may.
    """
    if not (model.treatments and model.outcomes) or design_of(model) != "rows":
        return False
    used, pairs = make_plan(model).adjustment, [(test.x, test.y) for test in check.failed]
    if used is None or not set(used.nodes).issuperset(node for pair in pairs for node in pair):
        return False
    return make_plan(model.with_links(*pairs)).sets.valid(used.nodes)
