"""Graphs with no back door, on real experiments and on tables that only claim to be one."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from causaldata import cps_mixtape, nsw_mixtape, thornton_hiv

import dagkit

BASELINE = ["age", "educ", "black", "hisp", "marr", "nodegree", "re74", "re75"]
MODEL = dagkit.parse(f"treatment: treat; outcome: re78; {', '.join(BASELINE)}, treat -> re78")
NSW = nsw_mixtape.load_pandas().data[["treat", "re78", *BASELINE]].astype(float)
HIV = thornton_hiv.load_pandas().data.dropna(subset=["got", "any", "villnum"]).astype(float)
SIMPLE = "treatment: t; outcome: y; a, t -> y\n"


def lin(table, treatment, outcome, nodes, weights=1.0, **how):
    weights = np.broadcast_to(weights, len(table))
    centred = table.assign(**(table[nodes] - np.average(table[nodes], axis=0, weights=weights)))
    fit = smf.wls(f"{outcome} ~ Q('{treatment}') * ({' + '.join(nodes)})", centred, weights=weights).fit(
        **how
    )
    return fit.params.iloc[1], fit.bse.iloc[1]


def trial(count=600, seed=0):
    random = np.random.default_rng(seed)
    a, noise = random.normal(size=(2, count))
    t = random.integers(2, size=count)
    return pd.DataFrame({"t": t, "a": a, "y": 2 * t + 3 * a + noise})


def codes(analysis):
    return [finding.code for finding in analysis.findings]


def test_nsw_leads_with_lins_estimate_beside_a_causal_difference_in_means():
    analysis = dagkit.estimate(MODEL, NSW)
    effect, se = lin(NSW, "treat", "re78", BASELINE, cov_type="HC2")

    assert [(e.method, e.estimand, e.identified) for e in analysis] == [
        ("naive", "ATE", True),
        ("lin", "ATE", True),
        ("psm", "ATT", True),
        ("aipw", "ATT", True),
    ]
    assert analysis.headline.effect == pytest.approx(effect) and analysis.headline.se == pytest.approx(
        se, rel=0.01
    )
    assert analysis["naive"].effect == pytest.approx(1794.34, abs=0.01)
    assert analysis.details["randomisation"]["holds"] and not analysis.findings
    assert "experiment" in str(analysis) and "not causal" not in str(analysis)


def test_thornton_keeps_the_rows_and_the_variable_that_have_a_few_gaps():
    model = dagkit.parse("treatment: any; outcome: got; cluster: villnum; distvct, age, any -> got")
    analysis = dagkit.estimate(model, HIV)
    filled = HIV.fillna({"age": HIV["age"].mean()})
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": HIV["villnum"].astype(int)}}
    effect, se = lin(filled, "any", "got", ["distvct", "age"], **clustered)
    found = analysis.headline

    assert analysis.rows_used == len(HIV) and found.adjusted == ("distvct", "age")
    assert found.effect == pytest.approx(effect) and found.high - found.low == pytest.approx(4 * se, rel=0.02)


def test_a_missing_label_of_a_baseline_variable_is_a_label_of_its_own():
    table = trial().assign(
        a=lambda t: pd.cut(t["a"], [-9, -1, 0, 9], labels=["low", "mid", "high"]).astype(str)
    )
    gappy = table.assign(a=table["a"].where(table["a"] != "mid"))
    found, whole = (dagkit.estimate(dagkit.parse(SIMPLE), each).headline for each in (gappy, table))
    assert (found.effect, found.se) == pytest.approx((whole.effect, whole.se))


def test_sampling_weights_reach_both_fits_and_their_centre():
    weights = 1 + NSW["age"] % 5
    found = dagkit.estimate(dagkit.parse(f"{MODEL}\nweight: w"), NSW.assign(w=weights)).headline
    assert found.effect == pytest.approx(lin(NSW, "treat", "re78", BASELINE, weights)[0])


def test_a_survey_passed_off_as_an_experiment_is_analysed_as_a_survey():
    table = pd.concat([NSW.query("treat == 1"), cps_mixtape.load_pandas().data[::8]])
    analysis = dagkit.estimate(MODEL, table)

    assert not analysis["naive"].identified and "lin" not in analysis and analysis.headline.method == "aipw"
    assert "contradicted-by-data" in codes(analysis) and "Treat this with caution" in str(analysis)
    assert analysis["naive"].high < 0 < analysis.headline.high
    assert "Treat this with caution" in str(dagkit.estimate(MODEL, table, "lin"))


@pytest.mark.parametrize("more", ["a -> t", "t <-> y; z -> t", "a -- t", "t -> s; y -> s; selected: s"])
def test_a_graph_with_a_back_door_or_a_filter_is_no_experiment(more):
    model, table = dagkit.parse(SIMPLE + more), trial().assign(z=lambda t: t["t"])
    with pytest.raises(dagkit.Refusal):
        dagkit.estimate(model, table, "lin")
    if "selected" not in more:
        assert not dagkit.estimate(model, table, "naive").headline.identified


def test_an_unknown_direction_between_baseline_variables_leaves_an_experiment():
    table = trial().assign(b=trial(seed=1)["a"])
    doubtful, sure = (
        dagkit.estimate(dagkit.parse(f"{SIMPLE}; b -> y; a {edge} b"), table) for edge in ("--", "->")
    )
    assert doubtful["naive"].identified and doubtful.headline.method == "lin"
    assert doubtful.headline.effect == pytest.approx(sure.headline.effect)


def test_a_random_dose_has_a_causal_plain_slope_and_regression_leads():
    table = trial().assign(t=lambda t: t["t"] + np.random.default_rng(1).random(len(t)))
    analysis = dagkit.estimate(dagkit.parse(SIMPLE), table)
    assert analysis.headline.method == "regression" and analysis["naive"].identified
    assert analysis["naive"].effect == pytest.approx(np.polyfit(table["t"], table["y"], 1)[0])
    assert {"dose", "mean", "low", "high"} == set(analysis.table("dose_response"))


def test_with_no_baseline_variable_the_difference_in_means_leads_and_is_priced():
    table = trial()
    analysis = dagkit.estimate(dagkit.parse("treatment: t; outcome: y; t -> y"), table, cost=10)
    assert analysis.headline.method == "naive" and "lin" not in analysis
    assert analysis.decision.totals[0].gain == pytest.approx(analysis.headline.effect * table["t"].sum())


def test_matching_that_cannot_run_is_missed_only_if_it_was_wanted():
    cells = pd.DataFrame({"t": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [9e6, 1e6, 8e6, 2e6]})
    model = dagkit.parse("treatment: t; outcome: y; count: n; t -> y")
    assert not dagkit.estimate(model, cells).findings
    assert codes(dagkit.estimate(model, cells, neighbours=2)) == ["too-large"]


@pytest.mark.parametrize("labels", [["only treated", "b", "c"], ["z only treated", "b", "c"]])
def test_a_level_that_one_arm_lacks_gives_shared_slopes_whatever_its_name(labels):
    table = trial()
    table["a"] = np.where(
        (table["a"] > 2) & (table["t"] == 1), labels[0], np.where(table["a"] > 0, *labels[1:])
    )
    found = dagkit.estimate(dagkit.parse(SIMPLE), table, "lin").headline
    assert found.effect == pytest.approx(smf.ols("y ~ t + a", table).fit().params["t"])


def test_the_intention_to_treat_stands_beside_the_effect_on_compliers():
    model = dagkit.parse(
        "treatment: got; outcome: hiv2004; cluster: villnum; any -> got -> hiv2004; got <-> hiv2004"
    )
    table = HIV.query("hiv2004 >= 0")
    analysis = dagkit.estimate(model, table)
    fit = smf.ols("hiv2004 ~ Q('any')", table).fit(cov_type="cluster", cov_kwds={"groups": table["villnum"]})
    uptake, offered, complied = analysis.table("intention_to_treat")["effect"]

    assert analysis.headline.details["intention_to_treat"]["effect"] == offered
    assert offered == pytest.approx(fit.params.iloc[1]) == pytest.approx(uptake * complied)
    assert analysis.headline.details["intention_to_treat"]["se"] == pytest.approx(fit.bse.iloc[1], rel=0.05)
    assert "Intention to treat" in str(analysis)


def test_a_trial_with_a_duration_has_its_curves():
    table = trial().assign(y=lambda t: np.exp(t["y"] / 4), ended=lambda t: t.index % 4 > 0)
    for graph in (SIMPLE, "treatment: t; outcome: y; t -> y\n"):
        analysis = dagkit.estimate(dagkit.parse(graph + "y [event=ended]"), table)
        assert analysis.table("curves")["difference"].iloc[-1] == pytest.approx(analysis.headline.effect)


def test_when_the_lost_rows_differ_by_arm_only_the_adjusted_estimate_is_causal():
    table = trial(3_000)
    lost = np.random.default_rng(1).random(3_000) < 0.5 * table["t"] * (table["a"] > 0)
    analysis = dagkit.estimate(
        dagkit.parse(SIMPLE + "y [blank=missing]"), table.assign(y=table["y"].mask(lost))
    )
    assert not analysis["naive"].identified and analysis["naive"].high < 2
    assert analysis.headline.method == "lin" and abs(analysis.headline.effect - 2) < 3 * analysis.headline.se
