"""The array code against brute force."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.signal import lfilter
from scipy.special import betaln, logsumexp
from scipy.stats import beta, norm

from dagkit.simulation.examples.lifetime_value import Channel, Market, draw
from dagkit_estimators.lifetime import fitting, policies, sampling
from dagkit_estimators.lifetime.chains import convergence
from dagkit_estimators.lifetime.fitting import Fit, Unreliable, fit_joint, fit_purchases
from dagkit_estimators.lifetime.likelihood import Likelihood, Rule
from dagkit_estimators.lifetime.panel import Recent, mixes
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
    start = next(fitting._guesses(likelihood.panel, fitting._first_guess(likelihood.panel)))
    vector = likelihood.layout.pack(start)
    vector += 0.15 * rng.normal(size=len(vector))
    return Fit(likelihood, likelihood.adapt(vector, Rule.plain(panel, 1)), vector, np.eye(len(vector)))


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
        for k, rule in enumerate(population.rules):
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
def test_the_samplers_density_is_the_models_definition(channels, calendar):
    fit = awkward(channels, calendar)
    panel, population = fit.likelihood.panel, fit.population
    standard = np.random.default_rng(2).normal(size=(12, fit.layout.latents))
    latents = population.means(panel.traits) + standard @ population.root.T
    expected = sum(by_the_definition(panel, population, i, latents[i : i + 1])[0] for i in range(12))

    log, by_vector, by_standard = sampling.exact_density(fit, fit.centre, standard)

    assert log == pytest.approx(expected + fit.layout.prior(fit.centre)[0] - (standard**2).sum() / 2)
    rng = np.random.default_rng(3)
    along, across = 1e-6 * rng.normal(size=by_vector.shape), 1e-6 * rng.normal(size=by_standard.shape)
    ends = [sampling.exact_density(fit, fit.centre + s * along, standard + s * across)[0] for s in (1, -1)]
    assert (ends[0] - ends[1]) / 2 == pytest.approx(
        along @ by_vector + np.vdot(across, by_standard), rel=1e-5
    )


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
    (part,) = fit.likelihood.weigh(population, fit.rule)

    for customer, log in list(zip(part.block.rows, part.log, strict=True))[::3]:
        each = np.exp(
            by_the_definition(panel, population, customer, population.means(panel.traits)[customer] + spread)
            - log
        )
        assert each.mean() == pytest.approx(1, abs=4 * each.std() / np.sqrt(len(each)))


def test_customers_who_always_buy_are_not_left_outside_their_nodes():
    fit = fit_joint(fit_purchases(draw(Market(2000, 40, baseline=-1.0, baseline_sd=0.9)).panel))
    finest = fit.likelihood.adapt(fit.centre, Rule.plain(fit.likelihood.panel, 3))

    step = fit.covariance @ fit.likelihood.density(fit.centre, finest).gradient

    assert np.abs(step / np.sqrt(np.diag(fit.covariance))).max() < 0.3


def test_a_large_panel_started_from_a_pilot_reaches_the_same_fit(monkeypatch):
    panel = draw(Market(2000, 20)).panel
    whole = fit_joint(fit_purchases(panel))
    monkeypatch.setattr(fitting, "PILOT", 700)

    staged = fit_joint(fit_purchases(panel))

    assert np.abs((staged.centre - whole.centre) / np.sqrt(np.diag(whole.covariance))).max() < 0.3


def test_both_samplers_agree_with_the_normal_approximation():
    fit = fit_joint(fit_purchases(draw(Market(250, 26, baseline=-1.0)).panel))
    response, sd = fit.centre[2], np.sqrt(fit.covariance[2, 2])

    exact = sampling.hamiltonian(fit, 800, np.random.default_rng(0), quiet)
    weighted = sampling.importance(fit, 400, np.random.default_rng(0), quiet)

    assert exact.checks["r_hat"] < 1.05 and exact.checks["effective_draws"] > 100
    for draws in (exact, weighted):
        refit = draws.refit(fit)
        assert refit.centre[2] == pytest.approx(response, abs=0.3 * sd)
        assert np.sqrt(refit.covariance[2, 2]) == pytest.approx(sd, rel=0.2)
    with pytest.raises(Unreliable, match="importance draws"):
        sampling.importance(
            replace(fit, centre=fit.centre + 3 * fit.steps()[2]), 100, np.random.default_rng(0), quiet
        )


def test_effective_draws_and_r_hat_of_known_chains():
    noise = np.random.default_rng(0).normal(size=(4, 4000, 2))
    sticky = lfilter([1], [1, -0.8], noise, axis=1)

    r_hat, effective = convergence(sticky)

    np.testing.assert_allclose(effective, 16_000 * 0.2 / 1.8, rtol=0.2)
    assert r_hat.max() < 1.01
    assert convergence(noise + np.array([0, 0, 0, 1.5])[:, None, None])[0].min() > 1.1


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

    found = _interval(draws[None], np.array([chance]))[:, 0]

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
