"""The graph decides which series may build the counterfactual."""

import numpy as np
import pytest

import dagkit
from dagkit.identify.campaign import campaign_plan

QUESTION = "treatment: tv; outcome: sales; time: date; tv -> sales; "


def plan(text):
    return campaign_plan(dagkit.parse(QUESTION + text))


def test_what_the_campaign_causes_is_left_out_with_its_path():
    found = plan("tv -> buzz -> searches -> sales; tv -> calls; weather -> sales; budget -> tv")

    assert found.controls == ("weather",)
    assert found.left_out["searches"].endswith("tv -> buzz -> searches")
    assert set(found.left_out) == {"buzz", "searches", "calls", "budget"}


def test_a_hidden_confounder_is_an_assumption_and_its_proxy_a_control():
    found = plan("unobserved: demand; demand -> tv, sales, abroad; price -> tv, sales")

    assert found.identified
    assert found.tracked == {"demand": "tv <- demand -> sales"}
    assert (found.controls, found.confounders) == (("abroad", "price"), ("price",))
    assert "`demand`" in found.assumptions(donors=False)[0]


def test_a_collider_before_the_campaign_is_left_out():
    found = plan("unobserved: a, b; a -> tv, m; b -> m, sales")

    assert (found.controls, found.tracked) == ((), {})
    assert found.left_out["m"].endswith("tv <- a -> m <- b -> sales")


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("tv -> searches -> sales", "adjusts-mediator"),
        ("tv -> searches", "control-caused-by-campaign"),
        ("tv <-> sales; tv, sales -> searches", "adjusts-collider"),
    ],
)
def test_a_bad_control_of_the_analyst_s_own_is_refused(series, text, code):
    with pytest.raises(dagkit.Refusal, match=code):
        dagkit.estimate(dagkit.parse(f"{QUESTION}{text}; adjust: searches"), series)


def test_a_series_that_the_campaign_lifts_does_not_hide_the_effect(series):
    series["visits"] = 3 * series["sales"]
    found = dagkit.estimate(
        dagkit.parse(f"{QUESTION}tv -> visits -> sales; searches -> sales"), series
    ).headline

    assert found.adjusted == ("searches",)
    assert found.low < 200 < found.high < 260


def test_a_spillover_unit_is_neither_donor_nor_placebo(long):
    long.loc[(long["city"] == "B") & (long["date"] >= "2025-03-03"), "sales"] *= 2
    found = dagkit.estimate(dagkit.parse(f"{QUESTION}unit: city; spillover: b"), long).headline

    assert "B" not in {*found.table("weights")["donor"], *found.table("placebos")["unit"]}
    assert found.low < 200 < found.high
    with pytest.raises(dagkit.InputError, match="`Bee`, which is not a unit"):
        dagkit.estimate(dagkit.parse(f"{QUESTION}unit: city; spillover: Bee"), long)


def test_a_confounder_that_changes_at_launch_is_taken_out(regional, long):
    long["offer"] = np.maximum(np.random.default_rng(0).random(len(long)) < 0.2, long["tv"])
    long["sales"] += 150 * long["offer"]
    model = dagkit.parse(f"{QUESTION}unit: city; offer -> tv, sales")
    found = dagkit.estimate(model, long).headline

    assert found.adjusted == ("offer",)
    assert found.effect == pytest.approx(200, abs=20)
    assert dagkit.estimate(regional, long).headline.effect > 280
    with pytest.raises(dagkit.Refusal, match="`offer` changes only during the campaign"):
        dagkit.estimate(model, long.assign(offer=long["tv"]))


def test_a_cause_that_first_changes_during_a_national_campaign_is_refused(series):
    series["holiday"] = series["date"] == "2025-03-10"
    with pytest.raises(dagkit.Refusal, match="`holiday` changes only during the campaign, from 2025-03-10"):
        dagkit.estimate(dagkit.parse(f"{QUESTION}holiday -> sales"), series)


def test_a_predictor_that_the_campaign_causes_is_left_out(long):
    model = dagkit.parse(f"{QUESTION}unit: city; tv -> visits -> sales")
    analysis = dagkit.estimate(model, long.assign(visits=long["sales"]), predictors=["visits"])

    assert [(f.code, f.message.endswith("tv -> visits")) for f in analysis.findings] == [
        ("predictor-left-out", True)
    ]
    assert analysis.headline.adjusted == ()
