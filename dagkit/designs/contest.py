"""Two graphs against one table: which the data contradict, and the effect under each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dagkit.data.binding import table_for
from dagkit.designs.rows.implications import DataCheck, check_against
from dagkit.designs.run import analyse
from dagkit.errors import Refusal
from dagkit.findings import Finding
from dagkit.identify.comparison import Rivals
from dagkit.options import choose
from dagkit.results.analysis import Analysis
from dagkit.tables.cluster import connected
from dagkit.tables.options import ReadOptions


@dataclass(frozen=True)
class Showing:
    """How one graph fares."""

    tests: DataCheck
    analysis: Analysis | None
    refusal: Finding | None = None  # why there is no analysis


def contest(rivals: Rivals, data: Any, given: Mapping[str, Any]) -> tuple[Showing, ...]:
    found = []
    with connected(options := choose(ReadOptions, given)):
        table = table_for(rivals.models[0], data, (), options)
        for model, claims in zip(rivals.drawn, rivals.claims, strict=True):
            tests = check_against(model, table, first=claims, estimates=False)
            try:
                found.append(Showing(tests, analyse(model, table, (), None, (), {})))
            except Refusal as refusal:
                found.append(Showing(tests, None, refusal.findings[0]))
    return tuple(found)
