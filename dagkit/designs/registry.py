"""The table of methods. The command's choices, the report's citations and the contract test come from it.

A row names its function as text, so that reading the table loads no numerical library.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from dagkit.designs.lifetime.methods import METHODS as LIFETIME
from dagkit.designs.protocol import Method
from dagkit.designs.rows.methods.adjustment_options import (
    MatchingOptions,
    OutcomeOptions,
    RegressionOptions,
    ResidualOptions,
    StrataOptions,
    TermOptions,
    WeightOptions,
)
from dagkit.designs.rows.methods.other_options import InstrumentOptions, LearnerOptions
from dagkit.designs.series.methods import METHODS as SERIES
from dagkit.errors import InputError
from dagkit.findings import ticked
from dagkit.identify.strategies import Adjustment, Direct, FrontDoor, Instruments
from dagkit.options import declared, option
from dagkit.results.decision import DecisionOptions
from dagkit.tables.options import ReadOptions


@dataclass(frozen=True)
class SegmentOptions:
    by: str | None = option(None, str, "Also give the effect for each value of this variable.")


_ROWS = (
    Method("naive", "Plain comparison", "dagkit.designs.rows.methods.naive:run", graded=True),
    Method(
        "psm",
        "Matching",
        "dagkit.designs.rows.methods.psm:run",
        ("Abadie and Imbens 2006", "Abadie and Imbens 2011"),
        (TermOptions, MatchingOptions, ResidualOptions),
        Adjustment,
    ),
    Method(
        "stratify",
        "Score bands",
        "dagkit.designs.rows.methods.stratify:run",
        ("Rosenbaum and Rubin 1984",),
        (TermOptions, StrataOptions, ResidualOptions),
        Adjustment,
    ),
    Method(
        "ipw",
        "Weighting",
        "dagkit.designs.rows.methods.ipw:run",
        ("Hájek 1971", "Li, Morgan and Zaslavsky 2018"),
        (TermOptions, WeightOptions),
        Adjustment,
    ),
    Method(
        "regression",
        "Regression",
        "dagkit.designs.rows.methods.regression:run",
        ("Robins 1986",),
        (TermOptions, OutcomeOptions, RegressionOptions),
        Adjustment,
        graded=True,
    ),
    Method(
        "aipw",
        "Doubly robust",
        "dagkit.designs.rows.methods.aipw:run",
        ("Robins, Rotnitzky and Zhao 1994",),
        (TermOptions, OutcomeOptions),
        Adjustment,
    ),
    Method(
        "dml",
        "Machine learning",
        "dagkit.designs.rows.methods.dml:run",
        ("Chernozhukov and others 2018",),
        (TermOptions, LearnerOptions),
        Adjustment,
        graded=True,
        threaded=True,
    ),
    Method(
        "iv",
        "Instrument",
        "dagkit.designs.rows.methods.iv:run",
        ("Imbens and Angrist 1994", "Anderson and Rubin 1949"),
        (TermOptions, InstrumentOptions),
        Instruments,
        graded=True,
    ),
    Method(
        "frontdoor",
        "Front door",
        "dagkit.designs.rows.methods.frontdoor:run",
        ("Pearl 1995",),
        (TermOptions,),
        FrontDoor,
        graded=True,
    ),
    Method(
        "direct",
        "Direct effect",
        "dagkit.designs.rows.methods.direct:run",
        ("Pearl 2001",),
        (TermOptions,),
        Direct,
        graded=True,
    ),
    *SERIES,
    *LIFETIME,
)
METHODS = {method.name: method for method in _ROWS}

COMMON_OPTIONS: tuple[type, ...] = (ReadOptions, DecisionOptions)
ALL_OPTIONS = tuple(
    dict.fromkeys([*COMMON_OPTIONS, SegmentOptions, *(group for method in _ROWS for group in method.options)])
)


def readers(option: str) -> list[str]:
    """The methods to which an option belongs; none for an option that they all share."""
    return [method.name for method in _ROWS if any(option in declared(group) for group in method.options)]


def reject_idle(given: Iterable[str], methods: Sequence[Method]) -> None:
    """An option that none of these methods reads would be ignored in silence, so it is an error."""
    groups = [*COMMON_OPTIONS, *(group for method in methods for group in method.options)]
    if methods[0].design == "rows":
        # A script may set `terms` once and loop over methods, the plain comparison among them.
        groups += [SegmentOptions, TermOptions]
    heard = {name for group in groups for name in declared(group)}
    for name in given:
        if name not in heard:
            takers = readers(name)
            raise InputError.of(
                "bad-option",
                f"`{name}` has no effect on {ticked((method.name for method in methods), last='or')}",
                f"it is an option of {ticked(takers)}: choose a `--method`, or leave it out"
                if takers
                else None,
            )
