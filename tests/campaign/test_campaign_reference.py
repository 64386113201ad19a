"""Published studies, through the public interface, against the established tools."""

import json

import numpy as np
import pandas as pd
import pytest
from causaldata import avocado, texas
from scipy.optimize import minimize

import dagkit


def study(shared, name, extra=""):
    about = json.loads((shared / "reference/panel.json").read_text())[name]
    text = "treatment: law; outcome: {outcome}; unit: {unit}; time: year; law -> {outcome}".format(**about)

    def run(**options):
        launch = {"treated": about["treated"], "start": about["first_post_period"]}
        return dagkit.estimate(dagkit.parse(f"{text}; {extra}"), shared / about["file"], **launch, **options)

    return about, run


@pytest.mark.parametrize("name", ["prop99", "basque"])
@pytest.mark.parametrize(("scale", "key"), [("none", "simplex"), (None, "mean_scaled"), ("z", "z_scored")])
def test_synthetic_control_has_the_exact_weights(shared, name, scale, key):
    about, run = study(shared, name)
    found, expected = run(scale=scale).headline, about[key]

    assert found.effect == pytest.approx(expected["average_effect"], rel=1e-6)
    assert found.details["increment"]["effect"] == pytest.approx(expected["total_effect"], rel=1e-6)
    assert found.details["weights"] == pytest.approx(expected["weights"], abs=1e-6)
    assert found.details["fit"]["rmspe"] == pytest.approx(expected["pre_rmspe"], rel=1e-6)


@pytest.mark.parametrize("name", ["prop99", "basque"])
def test_placebos_the_t_test_and_sdid_match_r(shared, name):
    about, run = study(shared, name)
    placebo, expected = (
        run(scale="none", inference="placebo").headline.details["placebo"],
        about["simplex"]["placebo"],
    )
    ttest, sdid = run(scale="none", inference="ttest").headline, run(method="sdid").headline

    assert [*placebo.values()] == pytest.approx(
        [expected[key] for key in ("post_over_pre_rmspe", "rank", "units")]
    )
    assert [ttest.effect, ttest.se] == pytest.approx([about["ttest"]["average_effect"], about["ttest"]["se"]])
    assert [ttest.low, ttest.high] == pytest.approx(about["ttest"]["ci95"], abs=1e-6)
    assert ttest.details["series"]["cumulative"][-1] == pytest.approx(ttest.effect * about["T1"])
    assert sdid.effect == pytest.approx(about["sdid"]["average_effect"], rel=1e-3)
    assert sdid.details["time_weights"] == pytest.approx(about["sdid"]["time_weights"], abs=2e-3)


def test_the_classic_fit_of_california_is_no_worse_than_r_synth(shared):
    about, run = study(shared, "prop99", "lnincome, retprice, age15to24, beer -> cigsale")
    means = [f"{name}@1980..1988" for name in ("lnincome", "retprice", "age15to24")]
    predictors = [*means, "beer@1984..1988", "cigsale@1975", "cigsale@1980", "cigsale@1988"]
    found = run(scale="none", predictors=predictors, inference="placebo").headline

    assert found.details["fit"]["rmspe"] ** 2 <= about["classic"]["fit_window_mspe"]
    assert found.effect == pytest.approx(about["classic"]["average_effect"], rel=0.03)


@pytest.mark.parametrize("log", [None, True, False])
def test_the_seat_belt_law_saved_front_seats_and_not_rear_ones(shared, log):
    def run(text):
        model = dagkit.parse(f"treatment: law; time: month; {text}")
        return dagkit.estimate(model, shared / "data/seatbelts.csv", log=log).headline

    front = run("outcome: front; law -> front; rear <-> front")
    assert front.details["lift"]["effect"] == pytest.approx(-0.276, abs=0.01)
    assert front.excludes_zero and front.adjusted == ("rear",)
    assert not run("outcome: rear; law, kms, petrol_price -> rear").excludes_zero


def test_the_texas_prison_panel_as_shipped_matches_a_general_solver():
    table = texas.load_pandas().data
    model = dagkit.parse("treatment: law; outcome: bmprison; unit: statefip; time: year; law -> bmprison")
    found = dagkit.estimate(model, table, treated="48", start=1993, scale="none").headline

    wide = table.pivot(index="year", columns="statefip", values="bmprison").astype(float) / 1e4
    donors, target = wide.drop(columns=[48, 50]), wide[48]
    weights = minimize(
        lambda w: ((donors.loc[:1992].to_numpy() @ w - target.loc[:1992].to_numpy()) ** 2).sum(),
        np.full(donors.shape[1], 1 / donors.shape[1]),
        bounds=[(0, 1)] * donors.shape[1],
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        options={"ftol": 1e-14, "maxiter": 500},
    ).x
    assert found.details["donors"] == 49  # Vermont is 0 throughout the history
    assert found.effect == pytest.approx(1e4 * (target - donors @ weights).loc[1993:].mean(), rel=1e-4)


def test_false_launches_in_real_avocado_prices_seldom_find_an_effect():
    table = avocado.load_pandas().data
    model = dagkit.parse("treatment: tv; outcome: AveragePrice; time: Date; tv -> AveragePrice")
    dates = pd.to_datetime(table["Date"]).sort_values().tolist()

    found = [
        dagkit.estimate(model, table, start=dates[at], end=dates[at + 7]).headline for at in range(56, 160, 8)
    ]
    assert sum(each.excludes_zero for each in found) <= 2  # of 13; three or more has a chance of 2.5%
