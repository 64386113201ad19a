"""Missing values in the baseline variables of an experiment.

The assignment is independent of any function of such a variable. So filling its gaps in the same way in every
arm biases nothing, and keeps both the rows and the precision that the other cells give.

Reference: White and Thompson (2005).
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from dagkit.data.gaps import CompleteCases
from dagkit.data.weights import COUNT
from dagkit.findings import Finding
from dagkit.tables.cells import strings
from dagkit.tables.table import Typed
from dagkit_estimators.core.rows import Array, Block
from dagkit_estimators.effects.missing import is_missing

_UNKNOWN = "(missing)"


def filled(typed: Typed, kept: CompleteCases, names: Mapping[str, str]) -> tuple[Typed, CompleteCases]:
    """The columns in `names` with their mean, or a label of its own, in place of each missing value."""
    readings, fills, notes = dict(typed.readings), dict[str, float](), []
    for key, name in names.items():
        gaps, known, total = kept.parts.fold(partial(_sums, key)).tolist()
        if not gaps:
            continue
        if readings[key].kind == "category":
            levels = readings[key].levels.to_pylist()
            readings[key] = readings[key]._replace(levels=strings([*levels, _UNKNOWN]))
            fills[key], how = len(levels), "count as a label of their own"
        else:
            fills[key], how = total / known if known else 1.0, "are given its mean"
        message = f"rows with no value for `{name}` ({gaps:,.0f}) {how}, which cannot bias an experiment"
        notes.append(Finding("gaps", "note", message, nodes=(name,)))
    if not fills:
        return typed, kept
    parts = kept.parts.transform(partial(_fill, fills))
    return replace(typed, readings=readings), kept._replace(parts=parts, findings=(*kept.findings, *notes))


def _sums(key: str, block: Block) -> Array:
    missing = is_missing(block[key])
    times = block.get(COUNT, np.ones(len(missing)))
    return np.array([times @ missing, times @ ~missing, times @ np.where(missing, 0, block[key])])


def _fill(fills: Mapping[str, float], block: Block) -> Block:
    return {
        **block,
        **{key: np.where(is_missing(block[key]), fill, block[key]) for key, fill in fills.items()},
    }
