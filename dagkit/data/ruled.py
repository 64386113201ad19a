"""A treatment with a `cutoff=` and no column, such as `won` beside the margin of votes. Its rule gives it."""

import math
from dataclasses import replace
from functools import partial

from dagkit.data.sample import Coding, Sample
from dagkit.errors import InputError
from dagkit.findings import Finding, did_you_mean
from dagkit.graph.model import Model
from dagkit.graph.names import spell
from dagkit.graph.rule import Rule
from dagkit.tables.table import Table
from dagkit_estimators.core.rows import Block, Variable


def rule_for(model: Model, table: Table, node: str) -> Rule | None:
    """The rule that stands in for the node's column. It never does for one that may only be misspelt."""
    about = model.about(node)
    if node not in model.treatments or not about.cutoff or about.columns or about.treated or table.has(node):
        return None
    others = [name for name in table.names if name not in model.graph]
    return None if did_you_mean(node, others) else Rule.of(model, node)


def source_of(model: Model, table: Table, node: str) -> str:
    """The node whose column gives this one's values."""
    return rule.running if (rule := rule_for(model, table, node)) else node


def with_treatments(model: Model, table: Table, sample: Sample) -> Sample:
    for node in sample.variables:
        if rule := rule_for(model, table, node):
            require_comparable(rule, sample)
            note = Finding(
                "missing-column",
                "note",
                f"the table has no column `{node}`, so it is taken to be yes exactly where `{rule}`. "
                "If some rows did not follow that rule, the effect is that of qualifying",
                f'to use a column that says who got it, write `{spell(node)} [column="..."]`',
                (node,),
            )
            sample = replace(
                sample,
                rows=sample.rows.transform(partial(_with_side, node, rule)),
                variables={**sample.variables, node: (Variable(node, None),)},
                codings={**sample.codings, node: Coding("binary", ("0", "1"))},
                findings=(*sample.findings, note),
            )
    return sample


def require_comparable(rule: Rule, sample: Sample) -> None:
    """A date goes with dates, and a number with numbers, unless those count days as `simulate` does."""
    coding, wanted = sample.codings.get(rule.running), "dates" if rule.dated else "numbers"
    low, high = sample.ranges.get(rule.running, (math.inf, -math.inf))
    if (
        not coding
        or coding.kind == "category"
        or not (coding.dated == rule.dated or low <= rule.cutoff <= high)
    ):
        message = f"the cutoff of `{rule}` needs one column of {wanted}, and `{rule.running}` is not that"
        advice = "write the cutoff as the column's values are: a number like `500`, a date like `2025-03-01`"
        raise InputError.of("bad-cutoff", message, advice, nodes=(rule.running,))


def _with_side(node: str, rule: Rule, block: Block) -> Block:
    return {**block, node: 1.0 * rule.holds(block[rule.running])}
