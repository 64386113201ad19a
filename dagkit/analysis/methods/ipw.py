"""Weighting by the propensity score, with normalised weights."""

from dataclasses import replace
from functools import partial

from dagkit_estimators.weighting import Target

from dagkit.analysis.diagnostics import adjusted_estimate
from dagkit.analysis.exhibits import weight_table
from dagkit.analysis.methods.adjustment_options import WeightOptions
from dagkit.analysis.results import Estimate
from dagkit.analysis.study import Study, refusing
from dagkit.options import choose


@refusing()
def run(study: Study) -> Estimate:
    comparison, overlap = study.comparison, choose(WeightOptions, study.given).weights == "overlap"
    target: Target = "overlap" if overlap else comparison.target
    rows = comparison.weighted(target)
    weighting = replace(comparison.weighting(None), score=(comparison.score, target))
    contrast = weighting.solve(rows).contrast(rows, study.cluster, textbook=study.textbook)
    tables = {"weights": partial(weight_table, study.treatment, rows)}
    return adjusted_estimate(study, "ipw", contrast, rows, estimand="ATO" if overlap else None, tables=tables)
