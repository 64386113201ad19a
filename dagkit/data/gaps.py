"""Rows with gaps: counted by column, and dropped in the open."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from dagkit.errors import InputError, Refusal
from dagkit.findings import Finding, listing, ticked
from dagkit.tables.table import Table, Typed
from dagkit_estimators.core.rows import ROW, Array, Block, Rows

MOST_DROPPED = 0.2


class Purpose(NamedTuple):
    """What an optional node is for, and so what is lost when it is left out."""

    methods: tuple[str, ...] = ()  # the cross-checks that need it
    precision: bool = True  # whether it is a control that narrows an interval; if not, only checks use it


class Complete(NamedTuple):
    parts: Rows
    keys: tuple[str, ...]
    used: int
    gaps: Mapping[str, int]
    left_out: tuple[str, ...]
    findings: tuple[Finding, ...]


def complete(
    typed: Typed,
    names: Mapping[str, str],
    optional: Mapping[str, Sequence[str]],
    purposes: Mapping[str, Purpose],
    table: Table,
) -> Complete:
    """The rows with every value. `names` gives each key's column, and `optional` some nodes' keys."""
    spare = {key for keys in optional.values() for key in keys}
    needed = [key for key in names if key not in spare and key not in typed.full]
    parts = typed.parts.map(partial(_count, needed, spare - typed.full))
    counts = sum((part[0] for part in parts), Counter[str]())
    dropped = sum(part[1] for part in parts)
    left_out = tuple(node for node, keys in optional.items() if any(counts[key] for key in keys))
    unused = {key for node in left_out for key in optional[node]}
    keys = tuple(key for key in names if key not in unused)
    gaps = {names[key]: counts[key] for key in sorted(needed, key=lambda key: -counts[key]) if counts[key]}

    findings = [
        _left_out(node, max(counts[key] for key in optional[node]), purposes.get(node, Purpose()))
        for node in left_out
    ]
    if dropped:
        first = table.where(next(part[2] for part in parts if part[1]))
        findings.append(_judge(gaps, dropped, typed.count, first, table.options.drop_gaps))
    rows = typed.parts.transform(partial(_drop, needed if dropped else [], keys))
    return Complete(rows, keys, typed.count - dropped, gaps, left_out, tuple(findings))


def _left_out(node: str, gaps: int, purpose: Purpose) -> Finding:
    advice = None
    if purpose.methods:
        message = f"`{node}` has gaps, so the cross-check by {ticked(purpose.methods)} was not run"
        advice = f"`--method {purpose.methods[0]}` runs it on the complete rows"
    elif purpose.precision:
        message = (
            f"`{node}` is left out: it has no value in {_rows(gaps)}, and would only have added precision"
        )
    else:
        message = f"`{node}` has gaps, so the checks that need it were not run"
    return Finding("gaps", "note", message, advice, (node,))


def _judge(gaps: Mapping[str, int], dropped: int, count: int, first: str, asked: bool) -> Finding:
    columns = listing(f"{missing:,} in `{name}`" for name, missing in gaps.items())
    if dropped == count:
        raise InputError.of("gaps", f"none of the {_rows(count)} has every value; the gaps are {columns}")
    share = f"{dropped:,} of {_rows(count)} ({dropped / count:.1%})"
    if dropped > MOST_DROPPED * count and not asked:
        raise Refusal.of(
            "gaps",
            f"{share} have gaps, too many to drop unasked: {columns}, the first in {first}",
            "fill them in (an empty spend may mean 0), or give `--drop-gaps` "
            "if those rows are like the others",
        )
    return Finding(
        "gaps",
        "warning" if dropped > count / 20 else "note",
        f"dropped {share} with gaps: {columns}, the first in {first}. "
        "The result assumes that those rows are like the others",
    )


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def _is_gap(values: Array) -> Array:
    return np.asarray(values < 0 if values.dtype.kind == "i" else np.isnan(values))


def _count(needed: Sequence[str], spare: set[str], block: Block) -> tuple[Counter[str], int, int]:
    """Gaps by key, the rows they cost, and the first of those. A spare key's count in the other rows only."""
    counts = Counter[str]()
    lost = np.zeros(len(block[ROW]), bool)
    for key in needed:
        gap = _is_gap(block[key])
        counts[key] = int(np.count_nonzero(gap))
        lost |= gap
    counts.update({key: int(np.count_nonzero(_is_gap(block[key]) & ~lost)) for key in spare})
    return counts, int(np.count_nonzero(lost)), int(block[ROW][lost.argmax()]) if lost.any() else -1


def _drop(needed: Sequence[str], keys: Sequence[str], block: Block) -> Block:
    keep: Array | slice = slice(None)
    if needed:
        keep = ~np.logical_or.reduce([_is_gap(block[key]) for key in needed])
    return {key: block[key][keep] for key in (*keys, ROW)}
