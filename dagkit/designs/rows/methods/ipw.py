"""Weighting by the propensity score, with normalised weights."""

from dataclasses import replace
from functools import partial

from dagkit.data.refusals import refusing
from dagkit.designs.rows.comparison import Comparison
from dagkit.designs.rows.diagnostics import adjusted_estimate
from dagkit.designs.rows.exhibits import weight_table
from dagkit.designs.rows.methods.adjustment_options import WeightOptions
from dagkit.designs.rows.study import Study
from dagkit.findings import Finding
from dagkit.results.estimand import Estimand
from dagkit.results.estimate import Estimate
from dagkit_estimators.core.rows import Block, Rows
from dagkit_estimators.effects.tilting import odds, tilt
from dagkit_estimators.effects.weighting import MEMBER, WEIGHT, Target

_UNBALANCED = Finding(
    "poor-overlap",
    "warning",
    "no positive weights make the arms alike in every term, so `ipw` corrects what is left by regression",
    "overlap weights always balance, and give the effect for the rows that could have gone either way",
)


@refusing()
def run(study: Study) -> Estimate:
    comparison, overlap = study.comparison, study.options[WeightOptions].weights == "overlap"
    target: Target = "overlap" if overlap else comparison.target
    rows, corrected = comparison.weighted(target), False
    if study.textbook or overlap:
        weighting = replace(comparison.weighting(None), score=(comparison.score, target))
    else:
        # Under exact balance the outcome model cancels from the estimate, and serves only the variance.
        weighting, balanced = comparison.weighting("linear"), _balanced(comparison, rows)
        rows, corrected = balanced or rows, balanced is None
    return adjusted_estimate(
        study,
        "ipw",
        weighting.solve(rows).contrast(rows, study.cluster, textbook=study.textbook),
        rows,
        corrected=corrected,
        estimand=Estimand("overlap") if overlap else None,
        details={"residualised": corrected},
        findings=(_UNBALANCED,) * corrected,
        tables={"weights": partial(weight_table, study.treatment, rows)},
    )


def _balanced(comparison: Comparison, rows: Rows) -> Rows | None:
    """Weights that balance exactly: a row stands for itself, if in the target, and for its odds."""
    score, parts = comparison.score, []
    for arm in comparison.seeking:
        if (coefficients := tilt(rows, score, 1 - arm)) is None:
            return None
        parts.append(partial(odds, score, 1 - arm, coefficients))

    def weigh(block: Block) -> Block:
        return {**block, WEIGHT: block[MEMBER] + sum(part(block) for part in parts)}

    return rows.transform(weigh)
