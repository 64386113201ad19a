"""A paper's first table: the arms side by side in each control, before and after adjustment."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from dagkit.designs.rows.study import Study
from dagkit.results.estimate import Estimate
from dagkit_estimators.core.rows import Array, Block, Rows, size
from dagkit_estimators.core.terms import Level, Term
from dagkit_estimators.effects.balance import Balance, balance

NAME = "table_one"
Weighted = tuple[Rows, Callable[[Block], Array]]  # the rows that a method compared, and their weights


def table_one(
    study: Study, nodes: Sequence[str], after: Weighted | None = None, att: bool = False
) -> list[dict[str, Any]]:
    """The first line counts the rows, or after adjustment their effective number.

    A label's mean is its share. `smd` is the standardised mean difference, treated less control.
    """
    codings = study.sample.codings
    yes = {
        node: codings[node].levels[1] for node in nodes if node in codings and codings[node].kind == "binary"
    }

    def measured(rows: Rows, weight: Callable[[Block], Array]) -> Balance:
        return balance(rows, study.plain(nodes), study.treatment, weight, yes, att)

    def name(term: Term) -> str:
        node = term.names[0]
        if node in yes:
            return f"{node} = {yes[node]}"
        return f"log({node})" if node in codings and codings[node].log else str(term)

    before, counts = measured(study.rows, lambda block: np.ones(size(block))), study.arms.counts
    treated = f"{study.treatment} = {codings[study.treatment].levels[1]}"
    columns = ("variable", "treated", "treated_sd", "control", "control_sd", "smd")
    first = (f"rows (treated: {treated})", counts[1], np.nan, counts[0], np.nan, np.nan)
    lines: dict[Term | None, dict[str, Any]] = {None: dict(zip(columns, first, strict=True))}
    for at, term in enumerate(before.terms):
        share = isinstance(term, Level) or term.names[0] in yes
        means, sds = before.means[:, at], before.sds[:, at] * (np.nan if share else 1)
        cells = (name(term), means[1], sds[1], means[0], sds[0], before.before[at])
        lines[term] = dict(zip(columns, cells, strict=True))
    if after:
        found = measured(*after)
        lines[None] |= _after(found.effective_sizes.round(), np.nan)
        for at, term in enumerate(found.terms):
            if term in lines:
                lines[term] |= _after(found.means[2:, at], found.after[at])
    return list(lines.values())


def _after(arms: Array, smd: float) -> dict[str, float]:
    return {"treated_after": arms[1], "control_after": arms[0], "smd_after": round(smd, 12) + 0.0}


def completed(
    estimates: Sequence[Estimate], studies: Sequence[Study], nodes: Sequence[str]
) -> list[Estimate]:
    """The estimates, with each method's table spanning all its contrasts.

    If no method has a table, the plain comparison gets one of these `nodes`. There is a study for each
    contrast.
    """
    if not any(NAME in e.tables for e in estimates) and not studies[0].continuous:
        study_of = dict(zip(dict.fromkeys(e.contrast for e in estimates), studies, strict=True))
        estimates = [
            e.having(table_one=partial(table_one, study_of[e.contrast], nodes))
            if e.method == estimates[0].method
            else e
            for e in estimates
        ]

    def whole(method: str) -> list[dict[str, Any]]:
        parts = (e for e in estimates if e.method == method and NAME in e.tables)
        return [{"contrast": e.contrast, **line} for e in parts for line in e.tables[NAME]()]

    return [
        replace(e, tables={**e.tables, NAME: partial(whole, e.method)})
        if e.contrast and NAME in e.tables
        else e
        for e in estimates
    ]
