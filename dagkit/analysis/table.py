"""The table of methods. The command's choices, the report's citations and the contract test come from it.

A row names its function as text, so that reading the table loads no numerical library.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from dagkit.analysis.campaign.options import GROUPS as CAMPAIGN
from dagkit.analysis.decision import DecisionOptions
from dagkit.analysis.lifetime.options import GROUPS as LIFETIME
from dagkit.analysis.methods.adjustment_options import (
    MatchingOptions,
    OutcomeOptions,
    RegressionOptions,
    ResidualOptions,
    StrataOptions,
    TermOptions,
    WeightOptions,
)
from dagkit.analysis.methods.other_options import InstrumentOptions, LearnerOptions
from dagkit.data.options import ReadOptions
from dagkit.errors import InputError
from dagkit.findings import ticked
from dagkit.identify.design import Design
from dagkit.identify.strategies import Adjustment, Direct, FrontDoor, Instruments
from dagkit.options import declared, option


@dataclass(frozen=True)
class SegmentOptions:
    by: str | None = option(None, str, "Also give the effect for each value of this variable.")


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    run: str
    citations: tuple[str, ...] = ()
    options: tuple[type, ...] = ()
    strategy: type | None = None  # what it needs from the plan
    graded: bool = False  # takes a treatment that is an amount
    design: Design = "rows"
    threaded: bool = False  # hands its work to a library that runs threads of its own


_ROWS = (
    Method("naive", "Plain comparison", "dagkit.analysis.methods.naive:run", graded=True),
    Method(
        "psm",
        "Matching",
        "dagkit.analysis.methods.psm:run",
        ("Abadie and Imbens 2006", "Abadie and Imbens 2011"),
        (TermOptions, MatchingOptions, ResidualOptions),
        Adjustment,
    ),
    Method(
        "stratify",
        "Score bands",
        "dagkit.analysis.methods.stratify:run",
        ("Rosenbaum and Rubin 1984",),
        (TermOptions, StrataOptions, ResidualOptions),
        Adjustment,
    ),
    Method(
        "ipw",
        "Weighting",
        "dagkit.analysis.methods.ipw:run",
        ("Hájek 1971", "Li, Morgan and Zaslavsky 2018"),
        (TermOptions, WeightOptions),
        Adjustment,
    ),
    Method(
        "regression",
        "Regression",
        "dagkit.analysis.methods.regression:run",
        ("Robins 1986",),
        (TermOptions, OutcomeOptions, RegressionOptions),
        Adjustment,
        graded=True,
    ),
    Method(
        "aipw",
        "Doubly robust",
        "dagkit.analysis.methods.aipw:run",
        ("Robins, Rotnitzky and Zhao 1994",),
        (TermOptions, OutcomeOptions),
        Adjustment,
    ),
    Method(
        "dml",
        "Machine learning",
        "dagkit.analysis.methods.dml:run",
        ("Chernozhukov and others 2018",),
        (TermOptions, LearnerOptions),
        Adjustment,
        graded=True,
        threaded=True,
    ),
    Method(
        "iv",
        "Instrument",
        "dagkit.analysis.methods.iv:run",
        ("Imbens and Angrist 1994", "Anderson and Rubin 1949"),
        (TermOptions, InstrumentOptions),
        Instruments,
        graded=True,
    ),
    Method(
        "frontdoor",
        "Front door",
        "dagkit.analysis.methods.frontdoor:run",
        ("Pearl 1995",),
        (TermOptions,),
        FrontDoor,
        graded=True,
    ),
    Method(
        "direct",
        "Direct effect",
        "dagkit.analysis.methods.direct:run",
        ("Pearl 2001",),
        (TermOptions,),
        Direct,
        graded=True,
    ),
    Method(
        "synth",
        "Synthetic control",
        "dagkit.analysis.campaign.run:run",
        ("Abadie, Diamond and Hainmueller 2010", "Chernozhukov, Wüthrich and Zhu 2018"),
        CAMPAIGN,
        design="campaign",
    ),
    Method(
        "sdid",
        "Synthetic difference in differences",
        "dagkit.analysis.campaign.run:run",
        ("Arkhangelsky and others 2021",),
        CAMPAIGN,
        design="campaign",
    ),
    Method(
        "impact",
        "Causal Impact",
        "dagkit.analysis.campaign.run:run",
        ("Brodersen and others 2015",),
        CAMPAIGN,
        design="campaign",
    ),
    Method(
        "clv",
        "Lifetime value",
        "dagkit.analysis.lifetime.run:run",
        ("Schweidel and Knox 2013",),
        LIFETIME,
        design="customers",
    ),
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
