"""Four ways to say how sure a synthetic control is. Each gives the law of the mean increment per period."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from dagkit_estimators.panel.laws import ALPHA, Law, Ranks, Stated, Student
from dagkit_estimators.panel.simplex import Floats
from dagkit_estimators.panel.trial import Trial, misfits, root_mean_square

_BLOCKS = 3
# A few false launches are steadied by the placebos; this much was enough in simulation.
_BORROWED_DF = 12


def backtest(trial: Trial) -> Student:
    """Measure the error where the effect is known to be zero, in space and in time.

    Placebos show the campaign's own periods, but for other units; each is rescaled by its misses before
    launch to those of the treated. False launches show how far this very fit misses, but a short history
    holds few, and none shows a shock that came with the campaign. So they can only raise the variance,
    halfway to their own. A gap that was open on the eve of launch may stay or close, so half of it is added
    to the standard error, in quadrature.
    """
    launches = trial.false_launches
    length = launches[0].stop - launches[0].start
    variance, df = miss_in_time(trial) ** 2, (launches[0].stop - launches[-1].start) / length
    if ratios := [placebo.effect / _noise(placebo) for placebo in trial.neighbours if _noise(placebo) > 0]:
        in_space = (_noise(trial) * root_mean_square(ratios)) ** 2
        variance, df = max(in_space, (in_space + variance) / 2), df + min(len(ratios) - 1, _BORROWED_DF)
    eve = launches[0].after[length // 2 :].mean()
    # Rounding error is no effect, even in data without noise.
    floor = 1e-9 * abs(trial.baseline)
    return Student(trial.effect, max(float(np.sqrt(variance + eve**2 / 4)), floor), df)


def _noise(trial: Trial) -> float:
    """The fitted miss flatters a unit with many donors, and the held-out one rests on few periods."""
    return trial.rmspe + trial.held_out


def miss_in_time(trial: Trial) -> float:
    """The typical error at false launches. A series that has grown since will miss by more."""
    positive = trial.fit.counterfactual[: trial.stop].min() > 0
    return root_mean_square(
        [
            launch.effect * (trial.baseline / launch.baseline if positive and launch.baseline > 0 else 1)
            for launch in trial.false_launches
        ]
    )


def ttest(trial: Trial) -> Student:
    """Hold out each of three blocks before launch in turn, and subtract the gap in it from the gap after.

    Reference: Chernozhukov, Wüthrich and Zhu, "A t-test for synthetic controls".
    """
    after = np.arange(trial.start, trial.stop)
    length = min(trial.start // _BLOCKS, len(after))
    effects = []
    for block in np.arange(trial.start - _BLOCKS * length, trial.start).reshape(_BLOCKS, length):
        fitter = trial.panel.method(trial.panel.values, np.setdiff1d(np.arange(trial.start), block), after)
        gaps = fitter(trial.treated, trial.donors).gaps
        effects.append(gaps[after].mean() - gaps[block].mean())
    se = np.sqrt(1 / _BLOCKS + length / len(after)) * np.std(effects, ddof=1)
    return Student(float(np.mean(effects)), float(se), _BLOCKS - 1)


def placebo(trial: Trial) -> Ranks:
    """Rank the mean gap, in units of the misfit before launch, among those of every donor.

    Reference: Abadie, Diamond and Hainmueller (2010); Firpo and Possebom (2018) for the inversion.
    """
    others = trial.placebos
    scales = misfits([trial, *others])
    return Ranks(trial.effect, np.array([other.effect for other in others]) * scales[0] / scales[1:])


def conformal(trial: Trial) -> Stated:
    """The constant effects that, once removed, leave the campaign like any other run of its length.

    Reference: Chernozhukov, Wüthrich and Zhu (2021), with moving blocks and the mean gap as the statistic.
    """
    periods, length = np.arange(trial.stop), trial.stop - trial.start
    sizes = np.abs(trial.panel.values[: trial.start, trial.treated]).mean(axis=0)

    def p_value(effect: float) -> float:
        values = trial.panel.values[: trial.stop].copy()
        values[trial.start :, trial.treated] -= effect * sizes / sizes.sum()
        gaps = trial.panel.method(values, periods, periods[trial.start :])(trial.treated, trial.donors).gaps
        running = np.cumsum(np.concatenate([[0], gaps, gaps[: length - 1]]))
        runs = np.abs(running[length:] - running[:-length])
        return float(np.mean(runs >= runs[trial.start]))

    def end(direction: int) -> float:
        inside, step = trial.effect, direction * max(trial.held_out, 1e-9 * abs(trial.baseline)) / 4
        # Zero is tried itself, so that the interval holds it exactly when the p-value says so.
        towards_zero = direction * trial.effect < 0
        if towards_zero and at_zero > ALPHA:
            inside = 0.0
        for _ in range(24):
            outside = inside + step
            if towards_zero and at_zero <= ALPHA and direction * outside >= 0:
                return _bisect(lambda effect: p_value(effect) > ALPHA, inside, 0.0)
            if p_value(outside) <= ALPHA:
                return _bisect(lambda effect: p_value(effect) > ALPHA, inside, outside)
            inside, step = outside, step * 1.6
        return direction * np.inf

    at_zero = p_value(0)
    return Stated(trial.effect, (end(-1), end(1)), at_zero)


def _bisect(accepts: Callable[[float], bool], inside: float, outside: float) -> float:
    for _ in range(12):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if accepts(middle) else (inside, middle)
    return inside


INFERENCE: dict[str, Callable[[Trial], Law]] = {
    "backtest": backtest,
    "ttest": ttest,
    "placebo": placebo,
    "conformal": conformal,
}


def combined(trials: Sequence[Trial], laws: Sequence[Law], weights: Floats) -> Law:
    """The law of a weighted sum over launches. A Student law takes in the confounders' regression too."""
    law = _summed(trials, laws, weights)
    if isinstance(law, Student):
        return replace(law, se=float(np.hypot(law.se, regression_error(trials, weights))))
    return law


def regression_error(trials: Sequence[Trial], weights: Floats) -> float:
    """The standard error that comes from estimating what confounders added. All launches share it."""
    return float(np.linalg.norm(weights @ np.array([trial.swings for trial in trials])))


def _summed(trials: Sequence[Trial], laws: Sequence[Law], weights: Floats) -> Law:
    """Launches share their donors, and so some of their error."""
    if len(laws) == 1 and weights[0] == 1:
        return laws[0]
    centre = float(weights @ [law.centre for law in laws])
    ranks = [law for law in laws if isinstance(law, Ranks)]
    if ranks:  # each donor stands in for every launch at once
        return Ranks(centre, weights @ np.array([law.errors for law in ranks]))
    students = [law for law in laws if isinstance(law, Student)]
    if len(students) < len(laws):
        raise ValueError("conformal inference needs a single launch")
    scales = weights * [law.se for law in students]
    shared = min(trial.start for trial in trials)
    gaps = np.array([trial.before[:shared] for trial in trials])
    gaps /= np.maximum(np.linalg.norm(gaps, axis=1, keepdims=True), 1e-300)
    correlations = np.maximum(gaps @ gaps.T, np.eye(len(laws)))
    return Student(centre, float(np.sqrt(scales @ correlations @ scales)), min(law.df for law in students))
