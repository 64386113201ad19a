"""Rows with missing values: they are dropped, counted by column and reported."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from dagkit.errors import InputError
from dagkit.findings import Finding, listing, ticked
from dagkit.keywords import flag
from dagkit.tables.table import Table, Typed
from dagkit_estimators.core.rows import ROW, Array, Block, Rows


class Purpose(NamedTuple):
    """What an optional node is for, and so what is lost when it is left out."""

    methods: tuple[str, ...] = ()  # the cross-checks that need it
    precision: bool = True  # whether it is a control that narrows an interval; if not, only checks use it


class CompleteCases(NamedTuple):
    parts: Rows
    keys: tuple[str, ...]
    used: int
    gaps: Mapping[str, int]  # key -> rows with no value there, the most first
    summary: str  # the same in words
    left_out: tuple[str, ...]
    findings: tuple[Finding, ...]


def complete_cases(
    typed: Typed,
    names: Mapping[str, str],
    optional: Mapping[str, Sequence[str]],
    purposes: Mapping[str, Purpose],
    table: Table,
) -> CompleteCases:
    """The rows with every value. `names` gives each key's column, and `optional` some nodes' keys."""
    spare = {key for keys in optional.values() for key in keys}
    needed = [key for key in names if key not in spare and key not in typed.full]
    parts = typed.parts.map(partial(_count, needed, spare - typed.full))
    counts = sum((part[0] for part in parts), Counter[str]())
    dropped = sum(part[1] for part in parts)
    left_out = tuple(node for node, keys in optional.items() if any(counts[key] for key in keys))
    unused = {key for node in left_out for key in optional[node]}
    keys = tuple(key for key in names if key not in unused)
    gaps = {key: counts[key] for key in sorted(needed, key=lambda key: -counts[key]) if counts[key]}

    findings = [
        _left_out(node, max(counts[key] for key in optional[node]), purposes.get(node, Purpose()))
        for node in left_out
    ]
    summary = ""
    if dropped:
        columns = listing(f"{missing:,} in `{names[key]}`" for key, missing in gaps.items())
        if dropped == typed.count:
            message = f"none of the {_rows(dropped)} has every value; the missing values are {columns}"
            raise InputError.of("gaps", message, "if an empty cell means zero, give its node `[blank=0]`")
        first = table.where(next(part[2] for part in parts if part[1]))
        share = f"{dropped:,} of {_rows(typed.count)} ({dropped / typed.count:.1%})"
        summary = f"{share} with missing values: {columns}, the first in {first}"
        message = f"dropped {summary}. The result assumes that those rows are like the others"
        findings.append(Finding("gaps", "warning" if dropped > typed.count / 20 else "note", message))
    rows = typed.parts.transform(partial(_drop, needed if dropped else [], keys))
    return CompleteCases(rows, keys, typed.count - dropped, gaps, summary, left_out, tuple(findings))


def _left_out(node: str, gaps: int, purpose: Purpose) -> Finding:
    advice = None
    if purpose.methods:
        message = f"`{node}` has missing values, so the cross-check by {ticked(purpose.methods)} was not run"
        advice = f"{flag('method', purpose.methods[0])} runs it on the complete rows"
    elif purpose.precision:
        message = f"`{node}` is left out: it has no value in {_rows(gaps)}, and would only add precision"
    else:
        message = f"`{node}` has missing values, so the checks that need it were not run"
    return Finding("gaps", "note", message, advice, (node,))


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def is_missing(values: Array) -> Array:
    return np.asarray(values < 0 if values.dtype.kind == "i" else np.isnan(values))


def _count(needed: Sequence[str], spare: set[str], block: Block) -> tuple[Counter[str], int, int]:
    """The missing values by key, the number of rows that they cost, and the first such row.

    For a `spare` key, only the rows that are otherwise complete count.
    """
    counts = Counter[str]()
    lost = np.zeros(len(block[ROW]), bool)
    for key in needed:
        missing = is_missing(block[key])
        counts[key] = int(np.count_nonzero(missing))
        lost |= missing
    counts.update({key: int(np.count_nonzero(is_missing(block[key]) & ~lost)) for key in spare})
    return counts, int(np.count_nonzero(lost)), int(block[ROW][lost.argmax()]) if lost.any() else -1


def _drop(needed: Sequence[str], keys: Sequence[str], block: Block) -> Block:
    keep: Array | slice = slice(None)
    if needed:
        keep = ~np.logical_or.reduce([is_missing(block[key]) for key in needed])
    return {key: block[key][keep] for key in (*keys, ROW)}
