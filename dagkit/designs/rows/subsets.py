"""Parts of a sample: one segment, or the two labels of one contrast."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dagkit.data.sample import CLUSTER, Coding, Sample
from dagkit.errors import Refusal
from dagkit_estimators.core.rows import Variable, distinct, keep, size

MOST_PARTS = 50


def contrasts(sample: Sample, treatment: str) -> Iterator[tuple[str | None, Sample]]:
    """The sample itself or, for a treatment with many labels, each label against the first as yes or no."""
    coding = sample.codings[treatment]
    if coding.kind != "category":
        yield None, sample
        return
    _check_count(treatment, len(coding.levels), "labels to compare")
    for code in range(1, len(coding.levels)):
        yield f"{coding.levels[code]} vs {coding.levels[0]}", _contrast(sample, treatment, code)


def segments(sample: Sample, node: str) -> Iterator[tuple[str, Sample]]:
    """The rows for each value of a node."""
    if not sample.variables[node]:  # a node that the rows were selected on needs no column otherwise
        raise Refusal.of("bad-segment", f"the table has no column `{node}`, so no row's segment is known")
    key, levels = sample.variables[node][0].name, sample.codings[node].levels
    values = distinct(sample.rows, key, MOST_PARTS + 1)
    _check_count(node, len(values), "values to make segments of")
    for value in values:
        label = levels[int(value)] if levels else f"{value:.15g}"
        yield f"{node} = {label}", _where(sample, key, (value,))


def _contrast(sample: Sample, treatment: str, code: int) -> Sample:
    pair, levels = _where(sample, treatment, (0, code)), sample.codings[treatment].levels
    return replace(
        pair,
        rows=pair.rows.transform(
            lambda block: {**block, treatment: (block[treatment] == code).astype(float)}
        ),
        variables={**pair.variables, treatment: (Variable(treatment),)},
        codings={**pair.codings, treatment: Coding("binary", (levels[0], levels[code]))},
    )


def _where(sample: Sample, key: str, values: tuple[float, ...]) -> Sample:
    rows = keep(sample.rows, lambda block: np.isin(block[key], values))
    if not sample.clusters:
        return replace(sample, rows=rows, used=rows.fold(size))
    left = distinct(rows, CLUSTER)
    rows = rows.transform(lambda block: {**block, CLUSTER: np.searchsorted(left, block[CLUSTER])})
    return replace(sample, rows=rows, used=rows.fold(size), clusters=len(left))


def _check_count(node: str, count: int, what: str) -> None:
    if count > MOST_PARTS:
        message = f"`{node}` has more than {MOST_PARTS} {what}"
        raise Refusal.of("too-large", message, "group them in a new column", nodes=(node,))
