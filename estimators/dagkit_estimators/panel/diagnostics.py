"""Diagnostics of a synthetic control: its fit before launch, its placebos, and its reliance on one donor."""

from dataclasses import dataclass, replace
from statistics import median
from typing import Literal

import numpy as np

from dagkit_estimators.panel.fits import SyntheticFit, misfits, root_mean_square

Verdict = Literal["good", "weak", "poor"]

_LEFT_OUT = 10


@dataclass(frozen=True)
class Quality:
    """The fit before launch. RMSPE is the root mean squared prediction error."""

    rmspe: float
    relative: float  # the RMSPE as a share of the outcome's size
    typical: float  # the median absolute gap as a share of that size, which a short dip does not move
    placebos: float  # the median of `typical` over the placebos
    verdict: Verdict


def quality(fit: SyntheticFit) -> Quality:
    """How well the blend fits. A misfit that began just before launch is only weak: `backtest` covers it."""
    found = _quality(fit)
    if found.verdict == "poor" and _quality(fit.false_launches[0]).verdict == "good":
        return replace(found, verdict="weak")
    return found


def _quality(fit: SyntheticFit) -> Quality:
    """A fit is poor when its gaps are both large and persistent. Noise alone only widens the interval."""
    rounding, typical = 1e-9 * fit.size, fit.typical
    # The RMSPE over the gap's noise from one period to the next, which is 1 for white noise.
    persistence = fit.rmspe / max(root_mean_square(np.diff(fit.before)) / 2**0.5, rounding)
    unexplained = (fit.rmspe / max(float(fit.blend.observed[: fit.start].std()), rounding)) ** 2
    others = [placebo.typical for placebo in fit.neighbours]
    placebos = median(others) if others else np.inf
    matters, hopeless = typical > 0.05 or unexplained > 0.5, typical > 0.15 and unexplained > 0.5
    verdict: Verdict = "good"
    if persistence > 2 and (hopeless or (matters and typical > 5 * placebos)):
        verdict = "poor"
    elif persistence > 1.5 and matters and typical > 3 * placebos:
        verdict = "weak"
    return Quality(fit.rmspe, fit.rmspe / fit.size, typical, placebos, verdict)


def ratios(fits: list[SyntheticFit]) -> list[float]:
    """The classic placebo statistic: the RMSPE after launch over the RMSPE before."""
    return [root_mean_square(t.after) / float(miss) for t, miss in zip(fits, misfits(fits), strict=True)]


def leave_one_out(fit: SyntheticFit) -> dict[int, float]:
    """The effect without each of the heaviest donors."""
    weights = np.abs(fit.blend.weights)
    heaviest = [at for at in np.argsort(-weights, kind="stable")[:_LEFT_OUT] if weights[at] > 0]
    if len(weights) < 2:
        return {}
    return {int(fit.donors[at]): fit.without(fit.donors[at]).effect for at in heaviest}
