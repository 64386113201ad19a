"""Are a column's whole numbers labels, such as variants 1 to 4 or zip codes?"""

from dataclasses import replace
from functools import partial

import numpy as np

from dagkit.data.questions.evidence import Evidence, Relation
from dagkit.data.sample import CLUSTER
from dagkit.findings import Finding, listing
from dagkit.graph.names import spell
from dagkit_estimators.checks.grouping import PARTLY, WHOLE, Groups
from dagkit_estimators.checks.values import MANY_VALUES, jumps_everywhere, line_misfits
from dagkit_estimators.core.design import MAX_COLUMNS
from dagkit_estimators.core.rows import Array, Block, Variable, distinct

_TRIVIAL = 0.1  # of an effect
_FEWEST_ROWS = 5  # for each label of a control, on average
_FEW_ARMS = 8  # with more values than this, a treatment that merely bends is taken as an amount


def ask(evidence: Evidence) -> tuple[list[Finding], Evidence]:
    """The questions, and the evidence with those controls read as labels."""
    model, asked = evidence.model, {}
    for relation in evidence.relations:
        for node in relation.given if relation.kind != "claim" else ():
            if node in asked or not _jumps(evidence, relation, node):
                continue
            relabelled = _as_labels(evidence, node)
            if relabelled is None or _differ(evidence, relabelled, relation):
                seen = (
                    f"neighbouring values of `{node}` differ as much as distant ones, in both `{relation.x}` "
                    f"and `{relation.y}`, as zip codes or days of the week would"
                )
                asked[node], evidence = _question(node, seen), relabelled or evidence
    for relation in evidence.relations:
        effect = relation.x in model.treatments and relation.y in model.outcomes and relation.kind == "effect"
        if effect and (means := _off_line(evidence, relation)):
            seen = f"`{relation.y}` does not follow a line in `{relation.x}`, so a slope misleads: {means}"
            asked[relation.x] = _question(relation.x, seen)
    return list(asked.values()), evidence


def _groups(evidence: Evidence, node: str, fewest: int) -> Groups | None:
    """The rows by their value of the node, if it holds whole numbers and the graph gives it no type."""
    coding, declared = evidence.sample.codings.get(node), evidence.model.about(node).type
    if not coding or coding.kind != "count" or declared or node not in evidence.tallies:
        return None
    values, counts = evidence.tallies[node]
    if np.count_nonzero(counts > 1) < fewest:
        return None
    return Groups.of(np.searchsorted(values, evidence.excerpt[node]))


def _jumps(evidence: Evidence, relation: Relation, node: str) -> bool:
    if not (groups := _groups(evidence, node, MANY_VALUES)) or groups.sizes.mean() < _FEWEST_ROWS:
        return False
    fit, excerpt = evidence.residuals(relation), evidence.excerpt
    if not (jumps_everywhere(groups, fit.y, 4) and jumps_everywhere(groups, fit.x, 3)):
        return False
    # A trait of whole stores, such as their floor area, jumps too. That is a matter of clusters.
    trait = CLUSTER in excerpt and Groups.of(excerpt[CLUSTER]).correlation(excerpt[node]) >= PARTLY
    return not trait and groups.correlation(fit.assigned) < WHOLE


def _as_labels(evidence: Evidence, node: str) -> Evidence | None:
    """None if the values are too many for that."""
    sample = evidence.sample
    if len(values := distinct(sample.rows, node, MAX_COLUMNS)) == MAX_COLUMNS:
        return None
    recode = partial(_recoded, node, values)
    variables = {**sample.variables, node: (Variable(node, tuple(map(str, values))),)}
    sample = replace(sample, rows=sample.rows.transform(recode), variables=variables)
    return replace(evidence, sample=sample, excerpt=recode(evidence.excerpt))


def _recoded(node: str, values: Array, block: Block) -> Block:
    return {**block, node: np.searchsorted(values, block[node])}


def _differ(as_numbers: Evidence, as_labels: Evidence, relation: Relation) -> bool:
    line, within = as_numbers.slope(relation), as_labels.slope(relation)
    if not (line and within):
        return False
    return abs(line.effect - within.effect) > max(line.se, within.se, _TRIVIAL * abs(within.effect))


def _off_line(evidence: Evidence, relation: Relation) -> str | None:
    """The mean outcome at each value of the treatment, in words, if no line comes near those means."""
    if not (groups := _groups(evidence, relation.x, 3)):
        return None
    values, counts = evidence.tallies[relation.x]
    # A count trails off into rare values, and variants do not. Many variants are numbered without gaps.
    if counts.min() < counts.mean() / 10 or (len(values) > _FEW_ARMS and (np.diff(values) > 1).any()):
        return None
    fit, excerpt = evidence.residuals(relation), evidence.excerpt
    slope = fit.x @ fit.y / (fit.x @ fit.x or 1)
    adjusted = fit.y + slope * (fit.assigned - fit.x - fit.assigned.mean())  # at the controls' means
    units = Groups.of(excerpt[CLUSTER]) if CLUSTER in excerpt else None
    if units and units.correlation(fit.assigned) >= WHOLE:  # each cluster is then one observation
        doses, adjusted = units.means(fit.assigned).round(), units.means(adjusted)
        groups = Groups.of(np.unique(doses, return_inverse=True)[1])
    else:
        doses = fit.assigned
    if not (len(groups) <= _FEW_ARMS or jumps_everywhere(groups, adjusted, 3)):
        return None
    if not line_misfits(groups, doses, adjusted):
        return None
    means = groups.means(adjusted) + excerpt[relation.y].mean()
    pairs = zip(groups.means(doses), means, strict=True)
    return f"its mean is {listing(f'{mean:,.4g} at {dose:.0f}' for dose, mean in pairs)}"


def _question(node: str, seen: str) -> Finding:
    labels, amounts = (f"{spell(node)} [type={kind}]" for kind in ("category", "number"))
    advice = f"if its numbers are labels, add `{labels}` to the graph; if they are amounts, add `{amounts}`"
    return Finding("number-as-label", "error", seen, advice, (node,), answers=(labels, amounts))
