"""The unadjusted difference in means, or the unadjusted slope."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from dagkit.designs.protocol import EVERY_FEATURE, Method
from dagkit.results.estimand import Estimand
from dagkit.results.estimate import Estimate

if TYPE_CHECKING:
    from dagkit.designs.rows.study import Study


def run(study: Study) -> Estimate:
    from dagkit.designs.rows.two_arms import contrast_estimate
    from dagkit_estimators.effects.weighting import unweighted

    if study.continuous:
        slope = study.coefficient(study.plain(()))
        return replace(slope, target=Estimand("everyone", "association", "slope"), identified=False)
    arms = study.arms
    arms.require_enough()
    contrast = unweighted(study.rows, study.treatment, study.outcome, arms.moments, study.cluster)
    if study.binary_outcome:
        contrast = contrast.allowing_for_rare_events(arms.sizes)
    return contrast_estimate(study, Estimand("everyone", "association"), contrast, arms.counts)


METHOD = Method("naive", "Plain comparison", run, continuous=True, supports=EVERY_FEATURE)
