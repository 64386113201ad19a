"""The array code against brute force."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.special import betaln, logsumexp
from scipy.stats import beta, norm

from dagkit.simulation.examples.lifetime_value import Channel, Market, draw
from dagkit_estimators.lifetime import checks, fitting, policies, sampling
from dagkit_estimators.lifetime.fitting import Fit, FitError, fit_joint, fit_purchases
from dagkit_estimators.lifetime.history import Recent
from dagkit_estimators.lifetime.likelihood import Likelihood, QuadratureRule
from dagkit_estimators.lifetime.panel import mixes
from dagkit_estimators.lifetime.purchases import lifetimes
from dagkit_estimators.lifetime.value import Horizon, _interval

TWO = (Channel("email"), Channel("mail", 0.3, leaning=-1.0, recent=Recent(6, 3)))


def quiet(_):
    pass


def awkward(channels, calendar):
    """Late starts, early ends, unknown periods and a calendar, at parameters that fit nothing."""
    rng = np.random.default_rng(1)
    panel = draw(Market(12, 14, channels, baseline=-0.8)).panel
    periods = np.arange(14)
    seen = (periods >= rng.integers(0, 4, (12, 1))) & (periods < rng.integers(11, 17, (12, 1)))
    terms = rng.normal(size=(14, 1)) if calendar == "every period differs" else (periods[:, None] % 2) * 1.0
    likelihood = Likelihood(replace(panel, seen=seen & (rng.random((12, 14)) > 0.1), calendar=terms), True)
    start = next(fitting._joint_starts(likelihood.panel, fitting._purchase_start(likelihood.panel)))
    vector = likelihood.layout.pack(start)
    vector += 0.15 * rng.normal(size=len(vector))
    return Fit(
        likelihood, likelihood.adapt(vector, QuadratureRule.plain(panel, 1)), vector, np.eye(len(vector))
    )


def by_the_definition(panel, population, customer, latents):
    """The log likelihood of one customer at (draws, latents), period by period."""
    leanings, (a, b) = population.leanings, population.beta
    periods = range(panel.start[customer], panel.end[customer])
    sends, running, endings = 0.0, np.zeros(len(latents)), []
    for age, t in enumerate(periods):
        if not (panel.bought & panel.seen)[customer, t:].any():
            endings.append(running + betaln(a + 1, b + age) - betaln(a, b))
        if not panel.seen[customer, t]:
            continue
        sent = panel.contacted[:, customer, t]
        for k, rule in enumerate(population.targeting):
            past = [
                min(panel.bought[customer, max(t - f.window, 0) : t].sum(), f.most) for f in panel.history[k]
            ]
            sends += norm.logcdf((2 * sent[k] - 1) * (latents[:, k] + rule @ [*past, *panel.calendar[t]]))
        index = latents[:, leanings:] @ [1, *sent] + panel.calendar[t] @ population.calendar
        running = running + norm.logcdf(index if panel.bought[customer, t] else -index)
    endings.append(running + betaln(a, b + len(periods)) - betaln(a, b))
    return sends + logsumexp(endings, axis=0)


CASES = list(product([TWO[:1], TWO], ["two seasons", "every period differs"]))


@pytest.mark.parametrize(("channels", "calendar"), CASES)
def test_the_purchase_likelihood_is_the_models_definition(channels, calendar):
    fit = awkward(channels, calendar)
    panel, population = fit.likelihood.panel, replace(fit.population, targeting=())
    (block,) = fit.likelihood.blocks
    latents = np.random.default_rng(2).normal(-0.5, 0.5, (12, 1 + len(channels), 3))

    found = block.purchases.evidence(latents, population.calendar, lifetimes(population, panel.periods))

    expected = [
        by_the_definition(panel, population, i, each.T) for i, each in zip(block.rows, latents, strict=True)
    ]
    np.testing.assert_allclose(found.log, expected)


@pytest.mark.parametrize(("channels", "calendar"), CASES)
def test_the_gradient_is_that_of_the_integrated_density(channels, calendar):
    fit = awkward(channels, calendar)
    steps = 1e-5 * np.eye(len(fit.centre))
    up, down = (
        np.array([fit.likelihood.log_density(fit.centre + s, fit.rule) for s in ss]) for ss in (steps, -steps)
    )

    gradient = fit.likelihood.density(fit.centre, fit.rule).gradient

    np.testing.assert_allclose(gradient, (up - down) / 2e-5, atol=1e-4)


@pytest.mark.parametrize("channels", [TWO[:1], TWO])
def test_quadrature_agrees_with_averaging_over_the_population(channels):
    fit = awkward(channels, "two seasons")
    panel, population = fit.likelihood.panel, fit.population
    spread = np.random.default_rng(4).normal(size=(20_000, fit.layout.latents)) @ population.root.T
    (part,) = fit.likelihood.posteriors(population, fit.rule)

    for customer, log in list(zip(part.block.rows, part.log, strict=True))[::3]:
        each = np.exp(
            by_the_definition(panel, population, customer, population.means(panel.traits)[customer] + spread)
            - log
        )
        assert each.mean() == pytest.approx(1, abs=4 * each.std() / np.sqrt(len(each)))


def test_customers_who_always_buy_are_not_left_outside_their_nodes():
    fit = fit_joint(fit_purchases(draw(Market(2000, 40, baseline=-1.0, baseline_sd=0.9)).panel))
    finest = fit.likelihood.adapt(fit.centre, QuadratureRule.plain(fit.likelihood.panel, 3))

    step = fit.covariance @ fit.likelihood.density(fit.centre, finest).gradient

    assert np.abs(step / np.sqrt(np.diag(fit.covariance))).max() < 0.3


def test_a_large_panel_started_from_a_pilot_reaches_the_same_fit(monkeypatch):
    panel = draw(Market(2000, 20)).panel
    whole = fit_joint(fit_purchases(panel))
    monkeypatch.setattr(fitting, "PILOT", 700)

    staged = fit_joint(fit_purchases(panel))

    assert np.abs((staged.centre - whole.centre) / np.sqrt(np.diag(whole.covariance))).max() < 0.3


def test_importance_draws_agree_with_the_normal_approximation():
    fit = fit_joint(fit_purchases(draw(Market(250, 26, baseline=-1.0)).panel))
    response, sd = fit.centre[2], np.sqrt(fit.covariance[2, 2])

    refit = sampling.importance(fit, 400, np.random.default_rng(0), quiet).refit(fit)

    assert refit.centre[2] == pytest.approx(response, abs=0.3 * sd)
    assert np.sqrt(refit.covariance[2, 2]) == pytest.approx(sd, rel=0.2)
    with pytest.raises(FitError, match="importance draws"):
        sampling.importance(
            replace(fit, centre=fit.centre + 3 * fit.steps()[2]), 100, np.random.default_rng(0), quiet
        )


def test_the_unadjusted_standard_errors_are_those_of_a_bootstrap_over_customers():
    panel, rng = draw(Market(300, 12)).panel, np.random.default_rng(0)

    again = [checks.unadjusted(panel.take(rng.integers(300, size=300)), 0)[0] for _ in range(1000)]

    np.testing.assert_allclose(checks.unadjusted(panel, 0)[1], np.std(again, axis=0), rtol=0.08)


def test_discounted_periods_left_are_an_integral_over_the_chance_of_leaving():
    population = awkward(TWO[:1], "two seasons").population
    a, b = population.beta

    def left(leaving):
        return sum((0.99 * (1 - leaving)) ** h for h in range(1, 11))

    mean, square = Horizon(10, 0.99).active_periods(population, np.array([7]))

    assert mean[0] == pytest.approx(beta(a, b + 7).expect(left))
    assert square[0] == pytest.approx(beta(a, b + 7).expect(lambda leaving: left(leaving) ** 2))


@pytest.mark.parametrize("chance", [1.0, 0.6, 0.05, 0.01])
def test_an_interval_counts_the_chance_of_having_left_as_zero(chance):
    draws = norm.ppf((np.arange(2000) + 0.5) / 2000) + 1
    mixture = np.concatenate([draws, np.zeros(round(2000 / chance) - 2000)])

    found = _interval(draws[None], np.array([chance]), 0.95)[:, 0]

    np.testing.assert_allclose(found, np.quantile(mixture, [0.025, 0.975]), atol=0.02)


@pytest.mark.parametrize(("channels", "budget"), list(product([1, 2], [0, 7.3, 1000])))
def test_the_best_policy_is_the_linear_programmes(channels, budget):
    used = mixes(channels)
    gains = np.random.default_rng(channels).gamma(2, size=(30, 2**channels)) * used.sum(axis=1)
    prices = np.array([1.0, 2.5])[:channels]
    net = gains - used @ prices
    one_each = np.kron(np.eye(30), np.ones(len(used)))
    optimum = linprog(-net.ravel(), [np.tile(used @ prices, 30)], [budget], one_each, np.ones(30))

    policy = policies.best(gains, prices, prices, budget)

    assert (policy @ prices).sum() <= budget + 1e-9
    # One customer is split, and for them the two channels are scheduled independently.
    slack = 1e-6 if channels == 1 else np.ptp(net) / 4
    assert (policies.shares(policy) * net).sum() == pytest.approx(-optimum.fun, abs=slack)


def test_moving_budget_keeps_the_spend():
    policy, prices = np.random.default_rng(0).random((50, 2)) / 2, np.array([1.0, 5.0])

    moved = policies.moved(policy, 1, 0, 0.4, prices, np.ones(50, bool))

    assert (moved @ prices).sum() == pytest.approx((policy @ prices).sum())
    assert moved[:, 1] == pytest.approx(0.6 * policy[:, 1])
    assert moved.max() == 1
