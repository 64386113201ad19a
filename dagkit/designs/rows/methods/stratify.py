"""Comparison within strata of the propensity score."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from dagkit.designs.protocol import EVERY_FEATURE, Method
from dagkit.designs.rows.options import ResidualOptions, TermOptions
from dagkit.identify.strategies import Adjustment
from dagkit.options import option
from dagkit.results.diagnostic import Diagnostic
from dagkit.results.estimate import Estimate, Reference

if TYPE_CHECKING:
    from dagkit.designs.rows.study import Study

_ROSENBAUM = Reference(
    "Rosenbaum and Rubin",
    1984,
    "Reducing bias in observational studies using subclassification on the propensity score. "
    "Journal of the American Statistical Association 79(387), 516–524.",
)
_CORRECTED = "dagkit corrects by regression for the differences that remain within the bands of `stratify`."


@dataclass(frozen=True)
class StrataOptions:
    strata: int = option(5, int, "How many bands to cut the score into.", low=2, high=100)


@dataclass(frozen=True)
class Stratified(Diagnostic):
    strata: tuple[Mapping[str, float], ...]  # a line of the table for each
    residualised: bool


def run(study: Study) -> Estimate:
    from dagkit.designs.rows.exhibits import strata_table, weight_table
    from dagkit.designs.rows.two_arms import adjusted_estimate
    from dagkit_estimators.effects.strata import Strata

    comparison, asked = study.comparison, study.options[ResidualOptions].residualise
    # Five strata leave about a tenth of the bias (Cochran 1968), which a large table shows up.
    residualise = study.conventions.correct_strata if asked is None else asked
    weighting = comparison.weighting(comparison.family if residualise else None)
    rows, bands = comparison.weighted(comparison.target), study.options[StrataOptions].strata
    strata = Strata.of(rows, study.treatment, study.outcome, weighting.origin, bands)
    rows, lines = rows.transform(strata.weigh), strata_table(strata)
    if residualise or study.cluster or study.weighted:
        contrast = weighting.solve(rows).contrast(
            rows, study.cluster, leverage=study.conventions.small_sample
        )
    else:
        contrast = strata.contrast()
    estimate = adjusted_estimate(study, contrast, rows, corrected=residualise).having(
        Stratified(lines, residualise),
        strata=partial(list, lines),
        weights=partial(weight_table, study.treatment, rows),
    )
    how = f"comparing the arms within {len(lines)} bands of the propensity score"
    return study.described(estimate, how, _ROSENBAUM, own=[_CORRECTED] * residualise)


METHOD = Method(
    "stratify",
    "Score bands",
    run,
    (TermOptions, StrataOptions, ResidualOptions),
    Adjustment,
    supports=EVERY_FEATURE,
)
