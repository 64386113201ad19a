"""Numbers for the current controls, from the user's table or from rows simulated from the graph.

Rows are read or drawn once for each graph, so toggling a control costs one regression.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from math import isfinite
from typing import Any

from dagkit.api.estimating import estimate
from dagkit.data.binding import table_for
from dagkit.data.questions import ask, questions
from dagkit.data.questions.evidence import relations_for
from dagkit.data.sample import Sample
from dagkit.designs.rows.any_controls import Attempt, attempt, bind_for_controls
from dagkit.designs.rows.implications import check_against
from dagkit.editor.answers import described
from dagkit.editor.picture import with_places
from dagkit.errors import DagkitError, Refusal
from dagkit.findings import Finding
from dagkit.graph.model import Model
from dagkit.identify.plan import make_plan
from dagkit.options import choose
from dagkit.render.phrases import Scale, method_name, whom
from dagkit.results.estimate import Estimate
from dagkit.simulation.defaults import left_unsimulated
from dagkit.simulation.sampling import simulate
from dagkit.simulation.truth import truth_of
from dagkit.tables.options import ReadOptions
from dagkit.tables.table import Table

SIMULATED_ROWS = 10_000
_TRUTH_ROWS = 50_000


@dataclass(frozen=True)
class Source:
    """A graph without its controls, and the rows that go with it: a table's, or simulated ones."""

    model: Model
    table: str | None
    options: Mapping[str, Any] = field(hash=False)
    modified: float = 0  # so that a table which changes is read again

    @cached_property
    def data(self) -> Any:
        return self.table or simulate(self.model, SIMULATED_ROWS)

    @cached_property
    def opened(self) -> Table:
        observed = [node for node in self.model.graph.nodes if node not in self.model.unobserved]
        return table_for(self.model, self.data, observed, choose(ReadOptions, self.options))

    @cached_property
    def sample(self) -> Sample:
        return bind_for_controls(self.model, self.opened, simulated=not self.table)

    def ask_about(self, model: Model) -> None:
        """Binding the sample asked about the default controls. The model's own may raise other questions."""
        if self.table and (relations := relations_for(model)) != relations_for(self.model):
            ask(questions(model, self.opened, self.sample, relations))

    @cached_property
    def naive(self) -> Attempt:
        return attempt(self.model, self.sample, ())

    @cached_property
    def truth(self) -> float | None:
        return None if self.table else truth_of(self.model, rows=_TRUTH_ROWS).ate

    @cached_property
    def other_way(self) -> tuple[Estimate, str] | None:
        """Where controls cannot work, the estimate by instrument or front door, and whom it is about."""
        plan = make_plan(self.model)
        if plan.adjustment or not plan.estimable:
            return None
        try:
            analysis = estimate(self.model, self.data, **self.options)
        except DagkitError:  # the report gives the reason
            return None
        return analysis.headline, whom(analysis, analysis.headline)

    @cached_property
    def tests(self) -> list[dict[str, Any]]:
        tested = check_against(self.model, self.data, self.options).tests
        return [test.to_dict() | {"evidence": test.evidence} for test in tested if test.p is not None]


def source_of(model: Model, table: str | None, options: Mapping[str, Any]) -> Source:
    bare = with_places(replace(model, adjust=None, cluster=model.grouping), {})
    if table is None:
        return _remembered(Source(_as_simulated(bare), None, {}))
    return _remembered(Source(bare, table, options, os.path.getmtime(table) if os.path.exists(table) else 0))


def _as_simulated(model: Model) -> Model:
    """The model without what it says about the user's table. Simulated rows are independent and complete."""
    attributes = {node: replace(about, missing=(), blank=None) for node, about in model.attributes.items()}
    return replace(model, cluster=None, independent=True, attributes=attributes)


@lru_cache(maxsize=2)
def _remembered(source: Source) -> Source:
    """The first of equal sources, which holds what has been worked out."""
    return source


def figures(model: Model, source: Source) -> dict[str, Any]:
    """Rows of a chart: no controls, the current controls and, where they cannot work, the way that can."""
    _require_plain_rows(model)
    source.ask_about(model)
    naive, controls = source.naive, model.listed("adjust")
    current = attempt(source.model, source.sample, controls) if controls else naive
    outcome = source.sample.codings.get(model.outcomes[0])
    factor = 100 if outcome and outcome.kind == "binary" else 1
    like = max(abs(naive.estimate.effect), naive.estimate.se or 0) if naive.estimate else 1
    scale = Scale(factor, factor * like)

    rows = [_tried("naive", "No controls", naive, scale), _tried("current", "Your controls", current, scale)]
    notes = source.sample.findings if source.table else left_unsimulated(model)
    if source.other_way:
        found, group = source.other_way
        notes += tuple(finding for finding in found.findings if finding.severity != "note")
        row = {"key": "other", "title": method_name(found), "valid": True, "group": f"for {group}"}
        rows.append(row | _figure(found, scale))
    truth = source.truth
    return {
        "rows": rows,
        "truth": None if truth is None else {"at": truth, "text": scale(truth)},
        "title": f"Effect of `{model.treatments[0]}` on `{model.outcomes[0]}`"
        + (", in percentage points" if scale.unit else ""),
        "basis": _basis(model, source),
        "findings": described(notes),
    }


def report(model: Model, source: Source) -> str:
    """What `dagkit estimate --report` writes. One made from simulated rows says so on its first page."""
    from dagkit.render.report import report as page

    if source.table:
        return page(estimate(model, source.table, **source.options))
    _require_plain_rows(model)
    analysis = estimate(_as_simulated(model), source.data)
    warning = Finding(
        "simulated-data",
        "warning",
        "every figure here comes from rows simulated from the graph, and says nothing about the real world",
        "for a report on your own table, start the editor with `--data TABLE`",
    )
    return page(replace(analysis, findings=(warning, *analysis.findings)))


def _require_plain_rows(model: Model) -> None:
    if model.time:
        message = f"`time: {model.time}` asks for a comparison over time, which the editor cannot show live"
        raise Refusal.of(
            "bad-question",
            message,
            "to get the estimate, start the editor with `--data TABLE` and export the report",
        )


def _tried(key: str, title: str, tried: Attempt, scale: Scale) -> dict[str, Any]:
    row = {"key": key, "title": title, "valid": tried.valid}
    if tried.estimate is None:
        return row | {"obstacle": tried.obstacle.message if tried.obstacle else ""}
    return row | _figure(tried.estimate, scale) | {"remark": tried.faults[0].message if tried.faults else ""}


def _figure(found: Estimate, scale: Scale) -> dict[str, Any]:
    low, high = (end if isfinite(end) else None for end in (found.low, found.high))
    return {
        "at": found.effect,
        "low": low,
        "high": high,
        "text": scale(found.effect),
        "interval": scale.interval(found),
    }


def _basis(model: Model, source: Source) -> str:
    used, read = source.sample.used, source.sample.read
    if source.table:
        rows = f"{used:,} rows" if used == read else f"{used:,} of {read:,} rows"
        return f"Linear regression and 95% intervals, on {rows} of `{os.path.basename(source.table)}`."
    whose = "the graph's" if len(model.equations) == len(model.graph.nodes) else "made-up"
    return f"Not real data: {used:,} rows from {whose} equations. Linear regression and 95% intervals."
