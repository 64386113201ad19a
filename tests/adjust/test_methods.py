"""What each adjustment method estimates, how sure it says it is, and when it stops."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from scipy.special import expit

from adjust.studies import METHODS, codes, confounded, estimate, run, study
from dagkit.errors import Refusal


def test_the_plain_comparison_has_welchs_error():
    table = confounded(300, 1)
    known = stats.ttest_ind(table.y[table.t == 1], table.y[table.t == 0], equal_var=False)

    found = estimate("naive", table)

    assert found.effect / found.se == pytest.approx(known.statistic)
    assert not found.identified


@pytest.mark.parametrize("estimand", ["att", "ate"])
def test_each_estimand_averages_the_effect_over_its_own_rows(estimand):
    table = confounded(6_000, 2, effect=0)
    effects = 2 + 2 * table.a
    made = study(table.assign(y=table.y + effects * table.t), estimand)
    truth = effects[table.t == 1].mean() if estimand == "att" else effects.mean()

    for method in METHODS:
        found = run(method, made)
        assert abs(found.effect - truth) < 3 * found.se < 0.25, method
        assert found.estimand == estimand.upper()
        json.dumps(found.details, allow_nan=False)


@pytest.mark.parametrize("options", [{"weights": "overlap"}, {}, {"estimand": "ate"}])
def test_default_and_overlap_weights_balance_every_term_exactly(options):
    table = confounded(1_000, 3, lambda a, b: a * b + a)

    found = estimate("ipw", table, **options)

    gaps = {row["term"]: abs(row["after"]) for row in found.details["balance"]}
    weights = found.table("weights").weight
    products = [
        np.average((table.a * table.b)[table.t == arm], weights=weights[table.t == arm]) for arm in (0, 1)
    ]
    assert products[0] == pytest.approx(products[1], abs=1e-8)
    assert max(gaps.values()) < 1e-8


@pytest.mark.parametrize(
    ("method", "options", "outcome"),
    [
        ("ipw", {"weights": "overlap"}, lambda y: y),
        ("aipw", {}, lambda y: y),
        ("regression", {"outcome_model": "logit"}, lambda y: y > 0.5),
        ("aipw", {"outcome_model": "poisson", "estimand": "ate"}, lambda y: np.abs(y).round()),
    ],
)
def test_the_sandwich_agrees_with_the_jackknife(method, options, outcome):
    table = confounded(3_000, 4, lambda a, b: (a + b) / 3).assign(y=lambda table: outcome(table.y))
    # Leaving out one group at a time measures the same spread as clustering by those groups.
    found, sampled = estimate(method, table, terms="linear", **options), table.groupby(np.arange(3_000) % 30)
    moves = [
        estimate(method, table.drop(part.index), terms="linear", **options).effect for _, part in sampled
    ]
    clustered = estimate(
        method, table.assign(g=np.arange(3_000) % 30), cluster="g", terms="linear", **options
    )

    assert clustered.effect == pytest.approx(found.effect)
    assert clustered.se == pytest.approx(np.std(moves) * np.sqrt(29), rel=0.03)


def test_a_yes_no_outcome_gets_a_logit_and_a_risk_ratio():
    table = confounded(4_000, 5)
    table["y"] = (np.random.default_rng(5).random(4_000) < expit(table.a + table.t / 2 - 1)).astype(int)
    treated = table[table.t == 1]
    expected = smf.logit("y ~ a + b", table[table.t == 0]).fit(disp=0).predict(treated).mean()

    found = estimate("regression", table, terms="linear", outcome_model="logit")

    ratio = found.details["risk_ratio"]
    assert (found.effect, ratio["effect"]) == pytest.approx(
        (treated.y.mean() - expected, treated.y.mean() / expected)
    )
    assert 1 < ratio["low"] < ratio["effect"] < ratio["high"]
    assert estimate("regression", table).details["outcome_model"] == "logit"


@pytest.mark.parametrize("method", ["naive", *METHODS])
def test_copies_of_a_row_in_one_cluster_add_no_certainty(method):
    table = confounded(400, 6).assign(customer=np.arange(400))
    copies = pd.concat([table] * 5)

    once, clustered = (estimate(method, rows, cluster="customer", terms="linear") for rows in (table, copies))

    assert clustered.se == pytest.approx(once.se, rel=0.06)
    assert estimate(method, copies.drop(columns="customer"), terms="linear").se < 0.75 * once.se


def test_few_treated_clusters_leave_few_degrees_of_freedom():
    table = confounded(2_000, 7).assign(store=np.arange(2_000) % 40)

    found = estimate("aipw", table.assign(t=table.store < 3), cluster="store")

    assert found.details["dof"] < 4
    assert "few-clusters" in codes(found)
    with pytest.raises(Refusal, match="single cluster"):
        estimate("aipw", table.assign(t=table.store < 1), cluster="store")


def test_a_graded_treatment_has_a_slope_and_no_arms():
    rng = np.random.default_rng(8)
    a = rng.normal(size=2_000)
    t = a**2 + rng.normal(size=2_000)
    table = {"a": a, "t": t, "y": 0.5 * t + a**2 + rng.normal(size=2_000)}

    found = estimate("regression", table)

    assert abs(found.effect - 0.5) < 3 * found.se < 0.1
    for method in ("psm", "stratify", "ipw", "aipw"):
        with pytest.raises(Refusal, match=r"`t` has more than two values(.|\n)*`regression`"):
            estimate(method, table)


def test_copied_constant_and_huge_columns_change_nothing():
    table = confounded(500, 9).round(3)
    plain, awkward = (
        study(table),
        study(table.assign(a=table.a + 1e9, y=table.y + 1e9, c=2 * table.b, d=7, e=table.a)),
    )

    for method in METHODS:
        assert run(method, awkward).effect == pytest.approx(run(method, plain).effect, abs=1e-5), method


@pytest.mark.parametrize(
    "mark", [lambda vip: vip * 1.0, lambda vip: np.where(vip, "vip", np.tile(["a", "b"], 300))]
)
def test_treated_rows_with_no_counterpart_are_left_out_and_the_estimand_renamed(mark):
    table = confounded(600, 10)
    vip = (table.t == 1) & (np.arange(600) < 100)
    table = table.assign(tier=mark(vip), y=table.y + 50 * vip)
    whole, rest = study(table), study(table[~vip])

    for method in METHODS:
        found = run(method, whole)
        assert found.effect == pytest.approx(run(method, rest).effect)
        assert found.estimand == "ATT (comparable rows)"
        assert found.details["not_comparable"]["treated"] == vip.sum()
        assert ("poor-overlap", ("tier",)) in [(finding.code, finding.nodes) for finding in found.findings]


@pytest.mark.parametrize("terms", ["auto", "linear"])
def test_a_rule_that_decides_the_treatment_is_refused_by_name(terms):
    table = confounded(600, 11)

    with pytest.raises(Refusal, match=r'cutoff="b >= 0\.3"'):
        estimate("psm", table.assign(t=table.b > 0.3), terms=terms)


@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.parametrize("method", ["naive", *METHODS])
def test_a_handful_of_treated_rows_is_refused(method, count):
    with pytest.raises(Refusal, match=f"`t` has only {count} treated row"):
        estimate(method, confounded(200, 12).assign(t=np.arange(200) < count))


def test_with_nothing_to_adjust_for_every_method_gives_the_plain_difference():
    made = study(confounded(200, 13)[["t", "y"]])

    assert [run(method, made).effect for method in METHODS] == pytest.approx([run("naive", made).effect] * 5)


def test_bands_cover_the_rows_and_give_the_estimate():
    found = estimate("stratify", confounded(1_000, 14), strata=8, residualise=False)

    bands = found.table("strata")
    assert (len(bands), (bands.treated + bands.controls).sum()) == (8, 1_000)
    assert found.effect == pytest.approx(bands.difference @ bands.treated / bands.treated.sum())


def test_a_code_for_unknown_in_one_treated_row_costs_only_that_row():
    table = confounded(600, 15)
    stray = table.index[table.t == 1][0]

    found = estimate("aipw", table.assign(b=table.b.mask(table.index == stray, 99_999)))

    assert found.effect == pytest.approx(estimate("aipw", table.drop(stray)).effect)
    assert found.details["not_comparable"] == {"control": 0, "treated": 1}


@pytest.mark.parametrize("method", ["naive", *METHODS])
def test_no_events_in_a_small_arm_is_no_proof_of_harm(method):
    rows = np.arange(2_000)
    table = confounded(2_000, 16).assign(t=rows < 25, y=(rows >= 25) & (rows % 25 == 0))

    assert not estimate(method, table).excludes_zero


@pytest.mark.parametrize("column", ["a", "y"])
@pytest.mark.parametrize("scale", [1e200, 1e-200])
def test_values_whose_squares_cannot_be_held_are_refused_by_name(column, scale):
    table = confounded(100, 17)

    with pytest.raises(Refusal, match=f"values of `{column}`"):
        estimate("psm", table.assign(**{column: table[column] * scale}))


@pytest.mark.parametrize("model", ["auto", "poisson"])
def test_regression_follows_an_outcome_that_multiplies(model):
    table, rng = confounded(4_000, 18), np.random.default_rng(18)
    untreated = np.exp(table.a / 2 + table.b / 2)

    found = estimate(
        "regression", table.assign(y=rng.poisson(untreated * (1 + table.t / 2))), outcome_model=model
    )

    assert found.details["outcome_model"] == "poisson"
    assert abs(found.effect - untreated[table.t == 1].mean() / 2) < 3 * found.se < 0.3
