"""What the graph could have said with `cluster:` or `type=category`, when the table shows it anyway."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from dagkit.data.keys import suspects
from dagkit.data.refusals import refusing
from dagkit.data.sample import CLUSTER, Coding, Sample
from dagkit.errors import InputError, Refusal
from dagkit.findings import Finding, ticked
from dagkit.graph.model import Model
from dagkit.graph.names import spell
from dagkit.tables.table import Table
from dagkit_estimators.checks.assignment import Assignment
from dagkit_estimators.checks.disguises import FEWEST_CODES, is_code, repeats
from dagkit_estimators.core.design import MAX_COLUMNS, Design
from dagkit_estimators.core.least_squares import least_squares
from dagkit_estimators.core.rows import ROW, Variable, collect, distinct, larger, stack
from dagkit_estimators.core.thinning import hashes, thinned

_MOST_ROWS = 100_000  # that are searched for codes
_TRAIT = 0.1  # a correlation within clusters
_MOST_KEYS = 12  # columns that are searched for repeats


def with_key(
    model: Model, table: Table, sample: Sample, assigned: Sequence[str], bind: Callable[[str], Sample]
) -> Sample:
    """The sample in clusters, if one of the `assigned` nodes went by a key that is outside the graph."""
    if sample.clusters:
        return sample
    assigned = [node for node in assigned if node in sample.codings]
    taken = [name for node in sample.variables for name in model.columns_of(node)]
    for key in suspects(table, [model.columns_of(node)[0] for node in assigned], taken):
        try:
            grouped = bind(key)
        except InputError:  # a column that nobody asked for need not be readable
            continue
        for node in assigned:
            assignment = Assignment.of(grouped.rows, CLUSTER, node)
            if assignment.lone and node in model.treatments and sample.codings[node].kind == "binary":
                raise _lone(key, node)
            if assignment.clustered:
                message = (
                    f"rows with the same `{key}` tend to have the same `{node}`, "
                    f"so the {grouped.used:,} rows count as {grouped.clusters:,} clusters"
                )
                advice = (
                    f"say so with `cluster: {spell(key.strip())}`; "
                    f"if it merely follows from `{node}`, take it out of the table"
                )
                found = Finding("dependent-rows", "note", message, advice, (node,))
                return replace(grouped, findings=(*grouped.findings, found))
    return sample


def _lone(key: str, treatment: str) -> Refusal:
    return Refusal.of(
        "few-clusters",
        f"one arm of `{treatment}` lies in a single `{key}`, so chance and effect cannot be told apart",
        "compare it with its own past, with `time:` in the graph; "
        f"if `{key}` has no bearing on the outcome, take it out of the table",
        nodes=(treatment,),
    )


@refusing()
def unmasked(model: Model, sample: Sample, treatment: str, outcome: str, controls: Sequence[str]) -> Sample:
    if not sample.of(controls):
        return sample
    sample = sample if sample.clusters else _with_clusters(sample, treatment, controls)
    return _with_labels(model, sample, treatment, outcome, controls)


def _with_clusters(sample: Sample, treatment: str, controls: Sequence[str]) -> Sample:
    variables = sample.of(controls)[:_MOST_KEYS]
    together = tuple(variable.name for variable in variables)
    choices = dict.fromkeys([*((variable.name,) for variable in variables if not variable.levels), together])
    if not (names := repeats(sample.rows, sample.used, list(choices), treatment)):
        return sample
    rows = sample.rows.transform(lambda block: {**block, CLUSTER: hashes(block, names)})
    keys = distinct(rows, CLUSTER)
    found = Finding(
        "dependent-rows",
        "warning",
        f"rows with the same {ticked(names)} nearly always have the same `{treatment}`, as when a customer "
        f"fills several rows, so the {sample.used:,} rows count as {len(keys):,} clusters",
        "name the column that ties them together with `cluster:`, or remove rows that are copies",
        (treatment,),
    )
    rows = rows.transform(lambda block: {**block, CLUSTER: np.searchsorted(keys, block[CLUSTER])})
    return replace(sample, rows=rows, clusters=len(keys), findings=(*sample.findings, found))


def _with_labels(
    model: Model, sample: Sample, treatment: str, outcome: str, controls: Sequence[str]
) -> Sample:
    whole = [
        node
        for node in controls
        if node in sample.codings and sample.codings[node].kind == "count" and not model.about(node).type
    ]
    if not whole or "category" in (sample.codings[treatment].kind, sample.codings[outcome].kind):
        return sample
    highest = sample.rows.fold(lambda block: stack(block, whole).max(axis=0, initial=0), larger)
    whole = [node for node, high in zip(whole, highest, strict=True) if high >= FEWEST_CODES - 1]
    if sample.clusters:  # a trait of whole clusters would look like a code
        whole = [node for node in whole if Assignment.of(sample.rows, CLUSTER, node).correlation < _TRAIT]
    if not whole:
        return sample
    variables = sample.of(controls)
    names = [outcome, treatment, *(variable.name for variable in variables)]
    rows = thinned(sample.rows, names, ROW, sample.used, _MOST_ROWS)
    lines = least_squares(rows, Design.of(rows, variables), [outcome, treatment])
    residuals = np.concatenate(rows.map(lines.residuals))
    for node, values in collect(rows, whole).items():
        sample = _as_labels(sample, node) if is_code(values, residuals) else sample
    return sample


def _as_labels(sample: Sample, node: str) -> Sample:
    values = distinct(sample.rows, node, MAX_COLUMNS)
    message = (
        f"neighbouring values of `{node}` differ as much as distant ones, as codes or days of the week do"
    )
    advice = f"for a quantity, write `{spell(node)} [type=number]`"
    if len(values) == MAX_COLUMNS:
        message += ", and they are too many to take as labels"
        advice = f"group them in a new column; for a trait of whole stores, name their `cluster:`; {advice}"
        raise Refusal.of("too-large", message, advice, nodes=(node,))
    levels = tuple(f"{value:.0f}" for value in values)
    found = Finding("number-as-label", "note", f"{message}, so each is taken as a label", advice, (node,))
    return replace(
        sample,
        rows=sample.rows.transform(lambda block: {**block, node: np.searchsorted(values, block[node])}),
        variables={**sample.variables, node: (Variable(node, levels),)},
        codings={**sample.codings, node: Coding("category", levels)},
        findings=(*sample.findings, found),
    )
