"""The graph against data: test the independencies that it implies, and name what may be missing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

from dagkit.data.binding import bind, table_for
from dagkit.data.questions import Unanswered, ask, questions
from dagkit.data.questions.evidence import Relation, relations_for
from dagkit.data.sample import Sample
from dagkit.designs.discovery.fingerprint import on_draft
from dagkit.designs.rows.independence import Claim, Tested, examine_all
from dagkit.designs.rows.repairs import Repair, judged, repairs, stands
from dagkit.designs.run import analyse
from dagkit.errors import DagkitError
from dagkit.findings import Finding
from dagkit.graph.duration import as_recorded
from dagkit.graph.model import Model
from dagkit.identify.design import design_of
from dagkit.identify.implications import Independence, implied_independencies
from dagkit.options import choose
from dagkit.results.analysis import Analysis
from dagkit.tables.cluster import connected
from dagkit.tables.options import ReadOptions
from dagkit.tables.source import heading
from dagkit.tables.table import Table

MOST_TESTS = 200
MOST_REPAIRS = 5
_MOST_QUESTIONED = 10  # failed claims, in which to look for a fault of the table
_MOST_LISTED = 2_000
_FEWEST_UNITS = 30  # below this many independent rows or clusters, only a near-perfect link can fail a test

Estimator = Callable[[Model], Analysis | None]


@dataclass(frozen=True)
class DataCheck:
    tests: tuple[Tested, ...]  # failures first, each group with its largest departure first
    findings: tuple[Finding, ...]
    rows_read: int
    rows_used: int
    truncated: bool = False  # the graph makes further claims, which were not tested
    grouped_by: str | None = None  # the column whose groups of rows were taken as the independent units
    repairs: tuple[Repair, ...] = ()  # the best first
    holds: bool | None = None  # whether the analysis stays valid once all of them are made
    analysis: Analysis | None = None  # for the graph as drawn, where a repair has another to set beside it

    @property
    def failed(self) -> tuple[Tested, ...]:
        return tuple(test for test in self.tests if test.failed)

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": {"read": self.rows_read, "used": self.rows_used},
            "tests": [test.to_dict() for test in self.tests],
            "repairs": [repair.to_dict() for repair in self.repairs],
            "estimate": self.analysis.headline.to_dict() if self.analysis else None,
            "truncated": self.truncated,
            "grouped_by": self.grouped_by,
            "findings": [finding.to_dict() for finding in self.findings],
        }


def check_against(
    model: Model,
    data: Any,
    given: Mapping[str, Any] | None = None,
    *,
    first: Sequence[Independence] = (),
    estimates: bool = True,
) -> DataCheck:
    """Test the model's claims on a table. `given` holds the options for reading it.

    With `estimates`, the effect is estimated under each repair that changes the analysis. The claims
    in `first` take the place of the graph's own about the same pairs.
    """
    options, grouped_by = choose(ReadOptions, given or {}), model.grouping
    series = bool(model.time and not (grouped_by or model.independent))
    claims, truncated = ([], False) if series else _claims(model, first)
    tested = [(claim.x, claim.y, _with_period(model, claim)) for claim in claims]
    nodes = [node for x, y, held in tested for node in (x, y, *held)]
    asked = [node for node in model.treatments + model.outcomes if node not in model.unobserved]
    observed = [node for node in model.graph.nodes if node not in model.unrecorded]
    with connected(options):
        nodes = nodes or asked or observed[:1]
        table = table_for(_as_rows(model), data, nodes, options)
        sample, tests = _examined(model, table, nodes, tested)
        estimate: Estimator = partial(_estimated, table) if estimates else lambda _: None
        found = _repaired(model, sample, [test for test in tests if test.failed], estimate)
        drafted = [on_draft(model, table)] if model.draft else []
        before = estimate(model) if any(repair.analysis for repair in found) else None
    findings = [repair.finding() for repair in found] + drafted
    if series:
        message = f"`time: {model.time}` makes the rows one series, in which unrelated trends look related"
        advice = "name a `unit:` or a `cluster:` if there are several series"
        findings.append(_untested(f"{message}, so no claim was tested", advice))
    elif tests and (units := sample.clusters or sample.used) < _FEWEST_UNITS:
        what = f"values of `{grouped_by}`" if grouped_by else "clusters" if sample.clusters else "rows"
        message = f"{units} {what} are too few to show much against the graph"
        findings.append(_untested(message, "a pass says little here"))
    if truncated:
        message = f"the graph makes more than {MOST_TESTS} claims, and only {MOST_TESTS} were tested"
        advice = "those about the treatment and the outcome came first; test the rest as smaller graphs"
        findings.append(_untested(message, advice))
    findings += sample.findings
    holds = stands(model, found, _gappy(model, sample)) if found else None
    return DataCheck(
        tuple(tests),
        tuple(findings),
        sample.read,
        sample.used,
        truncated,
        grouped_by,
        tuple(found),
        holds,
        before,
    )


def _examined(
    model: Model, table: Table, nodes: Sequence[str], claims: Sequence[Claim]
) -> tuple[Sample, list[Tested]]:
    """The tests, failures first. It stops with the questions that an estimate or a verdict rests on."""
    rows, relations = _as_rows(model), relations_for(model)
    asked: list[Finding] = []
    if design_of(model) == "campaign" and model.treatments and model.outcomes:
        asked += _questions_from(lambda: analyse(model, table, (), None, (), {}))
    needed = dict.fromkeys(node for relation in relations for node in relation.nodes)
    if not needed.keys() <= {*nodes}:  # the estimate reads other columns, and so may keep other rows
        asked += _questions_from(lambda: bind(rows, table, needed, relations=relations))
        relations = []
    try:
        sample = bind(rows, table, nodes)
    except Unanswered as questions_of_claims:
        ask([*questions_of_claims.findings, *asked])
    tests = sorted(examine_all(sample, claims), key=lambda test: (not test.failed, -(test.size or 0)))
    for at, test in enumerate(tests):
        reported = test.failed and at < _MOST_QUESTIONED
        relations.append(Relation(test.x, test.y, test.given, "failed claim" if reported else "claim"))
    ask([*questions(rows, table, sample, relations), *asked])
    return sample, tests


def _questions_from(step: Callable[[], object]) -> tuple[Finding, ...]:
    try:
        step()
    except Unanswered as unanswered:
        return unanswered.findings
    except DagkitError:
        pass  # any other fault is for `estimate` to report
    return ()


def _claims(model: Model, first: Sequence[Independence]) -> tuple[list[Independence], bool]:
    claims = list(islice(implied_independencies(as_recorded(model)), _MOST_LISTED))
    asked = {*model.treatments, *model.outcomes}
    claims.sort(key=lambda claim: asked.isdisjoint((claim.x, claim.y)))
    pairs = {(claim.x, claim.y) for claim in first}
    claims = [*first, *(claim for claim in claims if (claim.x, claim.y) not in pairs)]
    return claims[:MOST_TESTS], len(claims) > MOST_TESTS


def _with_period(model: Model, claim: Independence) -> tuple[str, ...]:
    """In a panel, units are compared within a period, because a period's shocks reach them all at once."""
    if model.unit and model.time and model.time not in (claim.x, claim.y, *claim.given):
        return (*claim.given, model.time)
    return claim.given


def _as_rows(model: Model) -> Model:
    """The model with a panel's units as clusters, and its periods as a category."""
    model = replace(model, cluster=model.grouping)
    if not (model.unit and model.time):
        return model
    graph = replace(model.graph, nodes=tuple(dict.fromkeys([*model.graph.nodes, model.time])))
    period = replace(model.about(model.time), type="category")
    return replace(model, graph=graph, attributes={**model.attributes, model.time: period})


def _repaired(model: Model, sample: Sample, failed: Sequence[Tested], estimate: Estimator) -> list[Repair]:
    def examine(claims: Sequence[Claim]) -> list[Tested]:
        return examine_all(
            sample, [(x, y, _with_period(model, Independence(x, y, tuple(given)))) for x, y, given in claims]
        )

    found = islice(repairs(model, failed, sample.variables, examine), MOST_REPAIRS)
    return [judged(model, repair, _gappy(model, sample), estimate) for repair in found]


def _gappy(model: Model, sample: Sample) -> list[str]:
    lacking = {heading(column) for column, count in sample.gaps.items() if count}
    return [
        node for node in model.graph.nodes if not lacking.isdisjoint(map(heading, model.columns_of(node)))
    ]


def _estimated(table: Table, model: Model) -> Analysis | None:
    try:
        return analyse(model, table, (), None, (), {})
    except DagkitError:
        return None  # it is for `estimate` to say why


def _untested(message: str, advice: str) -> Finding:
    return Finding("graph-not-tested", "warning", message, advice)
