"""The raw comparison, adjusted for nothing."""

from dataclasses import replace

import numpy as np

from dagkit.data.refusals import refusing
from dagkit.designs.rows.diagnostics import contrast_details, few_clusters
from dagkit.designs.rows.methods.regression import coefficient
from dagkit.designs.rows.study import Study
from dagkit.results.estimand import Estimand
from dagkit.results.estimate import Estimate
from dagkit_estimators.core.design import Design
from dagkit_estimators.core.rows import Block, size
from dagkit_estimators.core.variance import effective_dof, interval, power_sums
from dagkit_estimators.effects.weighting import MEMBER, WEIGHT, Contrast, Weighting


@refusing()
def run(study: Study) -> Estimate:
    if study.graded:
        slope = coefficient(study, Design.of(study.rows, ()))
        return replace(
            slope,
            method="naive",
            target=Estimand("everyone", "association", "slope"),
            adjusted=(),
            identified=False,
        )
    arms = study.arms
    arms.require_enough()
    counts = np.array(arms.counts, dtype=float)
    if study.cluster:
        rows = study.rows.transform(_unweighted)
        weighting = Weighting(study.treatment, study.outcome, float(arms.pooled.mean[0]))
        contrast = weighting.solve(rows).contrast(rows, study.cluster)
    else:
        means, sds = np.array([(arm.mean[0], arm.sd[0]) for arm in arms.moments]).T
        contrast = Contrast(means, np.diag(sds**2 / counts), effective_dof(power_sums(counts**-2, counts)))
    if study.sample.codings[study.outcome].kind == "binary":
        contrast = contrast.allowing_for_rare_events(counts)
    return Estimate(
        "naive",
        Estimand("everyone", "association"),
        contrast.effect,
        contrast.se,
        *interval(contrast.effect, contrast.se, contrast.dof),
        identified=False,
        details={"treated": arms.counts[1], "controls": arms.counts[0], **contrast_details(study, contrast)},
        findings=few_clusters(study, contrast.dof),
    )


def _unweighted(block: Block) -> Block:
    return {**block, **dict.fromkeys((WEIGHT, MEMBER), np.ones(size(block)))}
