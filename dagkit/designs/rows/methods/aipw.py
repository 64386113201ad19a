"""Augmented inverse probability weighting: right when either the propensity score or the outcome model is."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from dagkit.designs.protocol import EVERY_FEATURE, Method
from dagkit.designs.rows.diagnostics import OutcomeModel
from dagkit.designs.rows.options import OutcomeOptions, TermOptions
from dagkit.identify.strategies import Adjustment
from dagkit.results.estimate import Estimate, Reference

if TYPE_CHECKING:
    from dagkit.designs.rows.study import Study

_ROBINS = Reference(
    "Robins, Rotnitzky and Zhao",
    1994,
    "Estimation of regression coefficients when some regressors are not always observed. "
    "Journal of the American Statistical Association 89(427), 846–866.",
)
_TAPERED = (
    "dagkit tapers the weights of `aipw` where one row would count for too much, "
    "and lets the outcome's model speak for those rows."
)


def run(study: Study) -> Estimate:
    from dagkit.designs.losses.estimating import with_incomplete_rows
    from dagkit.designs.rows.exhibits import weight_table
    from dagkit.designs.rows.two_arms import adjusted_estimate

    comparison = study.comparison
    family = study.outcome_family() or comparison.family
    rows, solved = comparison.doubly_robust(family)
    contrast = solved.contrast(rows, study.cluster, leverage=study.conventions.small_sample)
    contrast, findings, added = with_incomplete_rows(study, rows, solved, contrast)
    estimate = adjusted_estimate(study, contrast, rows).having(
        OutcomeModel(family), *findings, weights=partial(weight_table, study.treatment, rows)
    )
    how = "augmented inverse probability weighting, which is doubly robust"
    return study.described(estimate, how, _ROBINS, own=[_TAPERED] * comparison.pooled + added)


METHOD = Method(
    "aipw",
    "Doubly robust",
    run,
    (TermOptions, OutcomeOptions),
    Adjustment,
    default="lead",
    supports=EVERY_FEATURE,
)
