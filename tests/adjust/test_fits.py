"""Least squares, the logit and their variances, against statsmodels and closed forms."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit, stdtrit

from dagkit_estimators.core.design import DesignMatrix
from dagkit_estimators.core.distributions import chi_squared_p, critical_wald, f_p
from dagkit_estimators.core.failures import Unsupported
from dagkit_estimators.core.glm import Response, fit
from dagkit_estimators.core.least_squares import slopes
from dagkit_estimators.core.rows import MemoryRows, Variable
from dagkit_estimators.core.variance import effective_dof, interval, power_sums


@pytest.fixture(scope="module")
def awkward():
    """A raw cubic in the year, a copy, a constant, forty towns and an outcome near 1e9; and a clean twin."""
    rng, n = np.random.default_rng(0), 2_000
    year, town = rng.integers(1990, 2020, n).astype(float), rng.integers(0, 40, n)
    since = year - 2005
    t = (rng.random(n) < 0.4 + since / 60).astype(float)
    small = np.round(2 * t + since**3 / 500 + town / 9 + rng.normal(size=n), 3)
    columns = {"year": year, "square": year**2, "cube": year**3, "copy": 3 * year, "same": np.full(n, 0.1)}
    variables = [*map(Variable, columns), Variable("town", tuple(map(str, range(41))))]
    columns |= {
        "town": town,
        "t": t,
        "y": small + 1e9,
        "visits": rng.poisson(np.exp(since / 20)).astype(float),
    }
    rows = MemoryRows.of(columns, 300)
    return (
        rows,
        DesignMatrix.of(rows, variables),
        columns,
        np.column_stack([since, since**2, since**3, np.eye(40)[town]]),
    )


@pytest.mark.parametrize("cluster", [None, "town"])
def test_a_slope_and_its_robust_error_survive_an_awkward_design(awkward, cluster):
    rows, design, columns, clean = awkward
    kind = (
        {"cov_type": "cluster", "cov_kwds": {"groups": columns["town"]}} if cluster else {"cov_type": "HC1"}
    )
    known = sm.OLS(columns["y"] - 1e9, np.column_stack([columns["t"], clean])).fit(**kind)

    found = slopes(rows, design, ["t"], "y", cluster)

    assert [str(term) for term in design.terms] == ["year", "square", "cube"]
    assert found.coefficients[0] == pytest.approx(known.params[0], rel=1e-8)
    assert np.sqrt(found.covariance[0, 0]) == pytest.approx(known.bse[0], rel=1e-8)


@pytest.mark.parametrize(
    ("name", "family", "theirs"), [("t", "logit", sm.Logit), ("visits", "poisson", sm.Poisson)]
)
def test_likelihood_fits_survive_it_too(awkward, name, family, theirs):
    rows, design, columns, clean = awkward
    known = theirs(columns[name], clean / np.abs(clean).max(axis=0)).fit(disp=0, tol=1e-12).predict()

    assert fit(rows, design, Response(name, family)).predict(columns) == pytest.approx(known, rel=1e-8)


def test_leverages_of_sparse_indicators_equal_those_of_dense_ones(awkward):
    rows, design, columns, clean = awkward
    bread = fit(rows, design, Response("y")).bread

    assert design.matrix(columns).quadratic(bread) == pytest.approx((np.linalg.qr(clean)[0] ** 2).sum(axis=1))


def test_the_logit_converges_with_a_rare_treatment_and_a_long_tail():
    rng = np.random.default_rng(1)
    x = rng.lognormal(0, 1.5, 5_000)
    columns = {"x": x, "t": (rng.random(5_000) < expit(x / 15 - 5.5)).astype(float)}
    rows = MemoryRows.of(columns)

    residuals = columns["t"] - fit(
        rows, DesignMatrix.of(rows, [Variable("x")]), Response("t", "logit")
    ).predict(columns)

    assert [residuals.sum(), residuals @ x] == pytest.approx([0, 0], abs=1e-8)


def test_a_design_past_the_limit_names_its_widest_column():
    rows = MemoryRows.of({"id": np.arange(3_000)})

    with pytest.raises(Unsupported, match="`id` alone has 3,000 levels"):
        DesignMatrix.of(rows, [Variable("id", tuple(map(str, range(3_000))))])


def test_degrees_of_freedom_give_the_exact_tail_when_one_unit_dominates():
    assert effective_dof(power_sums(np.ones(12))) == pytest.approx(11)
    rng, shares = np.random.default_rng(2), np.array([0.5, *[0.005] * 100])
    ratios = rng.normal(size=40_000) / np.sqrt(
        0.5 * rng.chisquare(1, 40_000) + 0.005 * rng.chisquare(100, 40_000)
    )

    reach = stdtrit(effective_dof(power_sums(shares)) + 1, 0.975)

    assert np.mean(np.abs(ratios) < reach) == pytest.approx(0.95, abs=0.012)


def test_the_interval_is_students_t_at_any_degrees_of_freedom():
    for dof in (1, 2.5, 19.9, 20, 57.3, 1e3, 1e7):
        assert interval(3, 2, dof) == pytest.approx(stats.t.interval(0.95, dof, 3, 2), rel=2e-8)


def test_tail_areas_and_critical_values_are_scipys():
    for statistic in (0, 1e-9, 0.3, 3.84, 25, 190, 1e4, np.inf):
        for count in (1, 2, 3, 8, 99):
            assert chi_squared_p(statistic, count) == pytest.approx(stats.chi2.sf(statistic, count), 1e-10, 0)
        for count, dof in [(1, 5), (1, 200), (1, 3_000.5), (1, 1e7), (4, 500)]:
            assert f_p(statistic, count, dof) == pytest.approx(stats.f.sf(statistic, count, dof), 1e-6, 0)
    for count in (1, 3):
        assert critical_wald(count) == pytest.approx(stats.chi2.isf(0.05, count))
        assert critical_wald(count, 30) == pytest.approx(count * stats.f.isf(0.05, count, 30))


@pytest.mark.parametrize("base", [-4.5, 0, 2])
def test_a_logit_that_spares_its_hessian_still_agrees_with_statsmodels(base):
    rng, n = np.random.default_rng(8), 20_000
    x = np.vstack([rng.normal(size=(16, n)), rng.lognormal(size=(2, n)), rng.random((2, n)) < 0.03])
    t = (rng.logistic(size=n) < base + np.linspace(-0.4, 0.6, 20) @ x) * 1.0
    columns = {f"x{at}": values for at, values in enumerate(x)}
    rows, response = MemoryRows.of({**columns, "t": t}), Response("t", "logit")
    design = DesignMatrix.of(rows, [Variable(name) for name in columns])
    known = sm.Logit(t, sm.add_constant(x.T)).fit(disp=0, tol=1e-12).predict()

    for start in (None, fit(rows, design, response, rough=True)):
        found = fit(rows, design, response, start)

        assert found.drift is None
        assert np.concatenate(rows.map(found.predict)) == pytest.approx(known, abs=1e-7)


def rarely_treated(members, treated):
    """A table where one row in a hundred and fifty is treated, but `treated` of the first `members`."""
    rng, at = np.random.default_rng(1), np.arange(80_000)
    columns = dict(zip("abcdefg", rng.normal(size=(7, len(at))), strict=True), club=(at < members) * 1.0)
    t = np.where(at < members, at < treated, rng.logistic(size=len(at)) < columns["a"] / 2 - 5) * 1.0
    rows = MemoryRows.of(columns | {"t": t})
    return rows, DesignMatrix.of(rows, [*map(Variable, columns)]), columns, t


@pytest.mark.parametrize(("members", "treated"), [(3, 2), (10, 9)])
def test_a_small_group_that_is_often_treated_is_not_thrown_to_certainty(members, treated):
    rows, design, columns, t = rarely_treated(members, treated)
    known = sm.GLM(t, sm.add_constant(np.column_stack([*columns.values()])), sm.families.Binomial()).fit()

    rough = fit(rows, design, Response("t", "logit"), rough=True)

    for start in (None, rough):
        found = fit(rows, design, rough.response, start)
        assert found.drift is None
        np.testing.assert_allclose(found.predict(columns), known.mu, rtol=1e-5)


@pytest.mark.parametrize("members", [1, 10])
def test_a_small_group_that_is_always_treated_is_found_to_be_separated(members):
    rows, design, columns, _ = rarely_treated(members, members)

    rough = fit(rows, design, Response("t", "logit"), rough=True)

    for start in (None, rough):
        assert (fit(rows, design, rough.response, start).separated(columns) == columns["club"]).all()
