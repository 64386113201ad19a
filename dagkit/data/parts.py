"""Some of a sample's rows, as a sample."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dagkit.data.sample import CLUSTER, Sample
from dagkit_estimators.core.rows import Array, Block, Rows, distinct, keep, rescaled, size


def part_of(sample: Sample, wanted: Callable[[Block], Array]) -> Sample:
    return with_rows(sample, keep(sample.rows, wanted))


def with_rows(sample: Sample, rows: Rows) -> Sample:
    """The clusters are numbered afresh, and any sampling weights again get a mean of one."""
    if sample.clusters:
        left = distinct(rows, CLUSTER)
        rows = rows.transform(lambda block: {**block, CLUSTER: np.searchsorted(left, block[CLUSTER])})
        sample = replace(sample, clusters=len(left))
    if sample.stands_for:
        rows, mean = rescaled(rows)
        sample = replace(sample, stands_for=sample.stands_for * mean)
    return replace(sample, rows=rows, used=rows.fold(size))
