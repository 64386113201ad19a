"""The posterior mode and the normal (Laplace) approximation around it, with the checks that it must pass."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import chdtrc, ndtri

from dagkit_estimators.lifetime.likelihood import ORDERS, Density, Likelihood, Rule
from dagkit_estimators.lifetime.panel import Array, Panel, Recent
from dagkit_estimators.lifetime.population import Layout, Population

Progress = Callable[[str], None]

MOST_STEPS = 150
PILOT = 10_000  # a panel over twice this size is first fitted on so many customers
# From this many customers on, the spread of their gradients stands in for the curvature, at no cost.
MANY = 2_000
# A finer quadrature rule may move no parameter by more than both of these.
DRIFT_SDS = 0.25
DRIFT = 0.002
UNLIKELY = 0.001  # a p-value


class Unreliable(Exception):
    """A fit failed one of its checks. The message says which."""


@dataclass(frozen=True)
class Fit:
    likelihood: Likelihood
    rule: Rule
    centre: Array  # the mode, or the mean of draws
    covariance: Array
    drift: float = 0.0  # the most that a finer rule moves a parameter, in its sds

    @property
    def layout(self) -> Layout:
        return self.likelihood.layout

    @property
    def population(self) -> Population:
        return self.layout.unpack(self.centre)

    def steps(self) -> Array:
        """(parameters, parameters): rows whose outer products sum to the covariance."""
        return np.linalg.cholesky(self.covariance).T

    def sd(self, figure: Callable[[Population], Array]) -> Array:
        """The posterior sd of any smooth function of the population, by the delta method."""
        here = figure(self.population)
        slopes = [(figure(self.layout.unpack(self.centre + step / 20)) - here) * 20 for step in self.steps()]
        sd: Array = np.sqrt(np.square(slopes).sum(axis=0))
        return sd


def fit_purchases(panel: Panel, progress: Progress = lambda _: None) -> Fit:
    """The model that ignores targeting."""
    return _fit(panel, False, lambda part: iter([_first_guess(part)]), progress)


def fit_joint(simpler: Fit, progress: Progress = lambda _: None, spare: Sequence[Recent] = ()) -> Fit:
    """The model with a targeting equation for each channel, started from the fit without them.

    If the firm follows a feature that the model lacks, the effect comes out too low. So the spare features
    join the panel's own when the contacts call for them.
    """
    panel, starts = simpler.likelihood.panel, partial(_guesses, simpler=simpler.population)
    fit = _fit(panel, True, starts, progress)
    wider = replace(
        panel, history=tuple((*own, *(f for f in spare if f not in own)) for own in panel.history)
    )
    if wider.history != panel.history and _score_test(fit, wider) < UNLIKELY:
        return _fit(wider, True, starts, progress)
    return fit


def _score_test(fit: Fit, wider: Panel) -> float:
    """The p-value of the features that the wider panel has after the fit's own (Rao 1948)."""
    rows, population = wider.sample(PILOT), fit.population
    likelihood = Likelihood(wider.take(rows), True)
    sizes = zip(population.rules, fit.likelihood.panel.history, wider.history, strict=True)
    rules = tuple(np.insert(rule, len(own), [np.nan] * (len(more) - len(own))) for rule, own, more in sizes)
    vector = likelihood.layout.pack(replace(population, rules=rules))
    added = np.isnan(vector)
    here = likelihood.density(np.nan_to_num(vector), fit.rule.take(rows))
    covariance = np.linalg.inv(here.information)
    step = covariance[added] @ here.gradient
    return float(chdtrc(len(step), step @ np.linalg.solve(covariance[np.ix_(added, added)], step)))


def _fit(
    panel: Panel, targeting: bool, starts: Callable[[Panel], Iterator[Population]], progress: Progress
) -> Fit:
    likelihood = Likelihood(panel, targeting)
    if len(panel) > 2 * PILOT:
        pilot = _fit(panel.take(panel.sample(PILOT)), targeting, starts, progress)
        rule = likelihood.adapt(pilot.centre, Rule.plain(panel, pilot.rule.level))
        rule = likelihood.adapt(pilot.centre, rule)
        mode, top = _climb(likelihood, rule, pilot.centre, 0.05, progress)
        return Fit(likelihood, rule, mode, np.linalg.inv(top.information), pilot.drift)
    failures = []
    for start in starts(panel):
        try:
            return _settle(likelihood, likelihood.layout.pack(start), progress)
        except Unreliable as failure:
            failures.append(failure)
    raise failures[0]


def _settle(likelihood: Likelihood, vector: Array, progress: Progress) -> Fit:
    """Climb, moving the nodes along, and refine the rule until a finer one would change nothing."""
    rule = likelihood.adapt(vector, Rule.plain(likelihood.panel))
    vector, _ = _climb(likelihood, rule, vector, 30.0, progress)
    rule = likelihood.adapt(vector, rule)
    for level in np.repeat(range(len(ORDERS) - 1), 2):
        rule = replace(rule, level=level)
        vector, top = _climb(likelihood, rule, vector, 0.01, progress)
        rule, rough = likelihood.adapt(vector, rule), np.linalg.inv(top.information)
        moves = np.abs(rough @ (likelihood.density(vector, rule.finer()).gradient - top.gradient))
        drift = moves / np.sqrt(np.diag(rough))
        if np.all((drift < DRIFT_SDS) | (moves < DRIFT)):
            fit = Fit(likelihood, rule, vector, rough, float(drift.max()))
            return fit if len(likelihood.panel) >= MANY else with_exact_curvature(fit, progress)
    raise Unreliable("the answer still changed at the finest quadrature rule")


def _climb(
    likelihood: Likelihood, rule: Rule, vector: Array, tolerance: float, progress: Progress
) -> tuple[Array, Density]:
    """Go uphill until the squared distance left, in posterior sds, is under the tolerance.

    Far from the top the curvature is the outer product of the customers' gradients; near it, BFGS.
    """
    here = likelihood.density(vector, rule)
    curvature, rough = here.information, True
    for count in range(MOST_STEPS):
        step = np.linalg.solve(curvature, here.gradient)
        left = step @ here.gradient
        if left < tolerance:
            return vector, here
        progress(f"step {count + 1}, {np.sqrt(left):.1f} standard errors to go")
        step /= max(1.0, np.abs(step).max())
        for _ in range(12):
            there = likelihood.density(vector + step, rule)
            if there.log > here.log + 0.05 * step @ here.gradient:
                break
            step /= 3
            rough = False
        else:
            raise Unreliable("the search for the best fit stalled")
        change, pushed = here.gradient - there.gradient, curvature @ step
        if rough and left > 100:
            curvature = there.information
        elif change @ step > 0:
            curvature = curvature + np.outer(change, change / (change @ step))
            curvature -= np.outer(pushed, pushed / (pushed @ step))
        vector, here = vector + step, there
    raise Unreliable(f"the search for the best fit had not settled after {MOST_STEPS} steps")


def with_exact_curvature(fit: Fit, progress: Progress) -> Fit:
    """The covariance from differences of the gradient, along directions of about one sd."""
    steps, top = fit.steps(), fit.likelihood.density(fit.centre, fit.rule).gradient
    changes = np.empty_like(steps)
    for row, step in enumerate(steps):
        progress(f"uncertainty, {row + 1} of {len(steps)}")
        changes[row] = (
            steps @ (top - fit.likelihood.density(fit.centre + step / 100, fit.rule).gradient) * 100
        )
    curvature = (changes + changes.T) / 2
    if not np.linalg.eigvalsh(curvature)[0] > 1e-3:
        raise Unreliable("the fit is flat in some direction, so the data do not settle the model")
    return replace(fit, covariance=steps.T @ np.linalg.inv(curvature) @ steps)


def _first_guess(panel: Panel) -> Population:
    """The purchase rate of uncontacted periods in which the customer was surely there."""
    counted = panel.seen & (np.arange(panel.periods) < (panel.silent_from + 4)[:, None])

    def index(marks: Array) -> float:
        return float(ndtri(((panel.bought & marks).sum() + 0.5) / (marks.sum() + 1)))

    quiet = index(counted & ~panel.contacted.any(axis=0))
    slopes = np.zeros((1 + panel.traits.shape[1], 1 + panel.channels))
    slopes[0] = [quiet - 0.2, *(0.8 * (index(counted & marks) - quiet) for marks in panel.contacted)]
    churn = np.array([-3.9 + np.log(panel.weeks), 3.9 - np.log(panel.weeks)])
    root = np.diag([0.45] + [0.25] * panel.channels)
    return Population(slopes, root, churn, np.zeros(panel.calendar.shape[1]), ())


def _guesses(panel: Panel, simpler: Population) -> Iterator[Population]:
    """Leanings as spread as the customers' contact rates are; failing that, much less, then much more."""
    periods = panel.seen.sum(axis=1)[:, None]
    index = ndtri((panel.contact_rates() * periods + 0.5) / (periods + 1))
    traits = np.insert(panel.traits, 0, 1, axis=1)
    slopes = np.linalg.lstsq(traits, index)[0]
    rules = tuple(np.zeros(size) for size in Layout.of(panel, True).rules)
    for factor in (1.0, 0.2, 2.5):
        root = np.diag(np.pad(factor * (index - traits @ slopes).std(axis=0) + 0.03, (0, len(simpler.root))))
        root[panel.channels :, panel.channels :] = simpler.root
        yield replace(simpler, slopes=np.hstack([slopes, simpler.slopes]), root=root, rules=rules)
