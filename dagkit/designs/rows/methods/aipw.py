"""Augmented weighting, which is right when either the score or the outcome model is."""

from dataclasses import replace
from functools import partial
from operator import attrgetter

from dagkit.data.refusals import refusing
from dagkit.designs.rows.diagnostics import adjusted_estimate
from dagkit.designs.rows.exhibits import weight_table
from dagkit.designs.rows.methods.regression import outcome_family
from dagkit.designs.rows.study import Study
from dagkit.results.estimate import Estimate


@refusing()
def run(study: Study) -> Estimate:
    comparison, family = study.comparison, outcome_family(study, attrgetter("comparison.family"))
    rows = comparison.weighted(comparison.target)
    weighting = replace(
        comparison.weighting(family),
        score=(comparison.score, comparison.target),
        normalise=not (study.textbook and comparison.target == "ate"),
    )
    contrast = weighting.solve(rows).contrast(rows, study.cluster, textbook=study.textbook)
    tables = {"weights": partial(weight_table, study.treatment, rows)}
    return adjusted_estimate(
        study, "aipw", contrast, rows, corrected=True, details={"outcome_model": family}, tables=tables
    )
