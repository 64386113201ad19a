"""Whether a synthetic control deserves belief."""

from dataclasses import dataclass, replace
from statistics import median
from typing import Literal

import numpy as np

from dagkit_estimators.panel.trial import Trial, misfits, root_mean_square

Verdict = Literal["good", "weak", "poor"]

_LEFT_OUT = 10


@dataclass(frozen=True)
class Quality:
    """The fit before launch."""

    rmspe: float
    relative: float  # as a share of the outcome's size
    typical: float  # the median gap, as such a share: a short dip does not move it
    placebos: float  # that share for the middle placebo
    persistence: float  # the misfit over its noise from one period to the next: 1 when it is all noise
    unexplained: float  # the squared misfit, as a share of the outcome's variance
    verdict: Verdict


def quality(trial: Trial) -> Quality:
    """A misfit that began only in the last stretch is just weak: the back-test allows for it."""
    found = _quality(trial)
    if found.verdict == "poor" and _quality(trial.false_launches[0]).verdict == "good":
        return replace(found, verdict="weak")
    return found


def _quality(trial: Trial) -> Quality:
    """Noise only widens the interval. A fit is poor when it runs apart from the series, and far apart."""
    rounding, typical = 1e-9 * trial.size, trial.typical
    persistence = trial.rmspe / max(root_mean_square(np.diff(trial.before)) / 2**0.5, rounding)
    unexplained = (trial.rmspe / max(float(trial.fit.observed[: trial.start].std()), rounding)) ** 2
    others = [placebo.typical for placebo in trial.neighbours]
    placebos = median(others) if others else np.inf
    matters, hopeless = typical > 0.05 or unexplained > 0.5, typical > 0.15 and unexplained > 0.5
    verdict: Verdict = "good"
    if persistence > 2 and (hopeless or (matters and typical > 5 * placebos)):
        verdict = "poor"
    elif persistence > 1.5 and matters and typical > 3 * placebos:
        verdict = "weak"
    return Quality(
        trial.rmspe, trial.rmspe / trial.size, typical, placebos, persistence, unexplained, verdict
    )


def ratios(trials: list[Trial]) -> list[float]:
    """The classic placebo statistic: the misfit after launch over the misfit before."""
    return [root_mean_square(t.after) / float(miss) for t, miss in zip(trials, misfits(trials), strict=True)]


def leave_one_out(trial: Trial) -> dict[int, float]:
    """The effect without each of the heaviest donors."""
    weights = trial.fit.weights
    heaviest = [at for at in np.argsort(-weights, kind="stable")[:_LEFT_OUT] if weights[at] > 0]
    if len(weights) < 2:
        return {}
    return {int(trial.donors[at]): trial.without(trial.donors[at]).effect for at in heaviest}
