"""Published studies, through the public interface, against the established tools."""

import json

import numpy as np
import pandas as pd
import pytest
from causaldata import avocado, gapminder, texas
from scipy.optimize import nnls

import dagkit


def study(shared, name, extra=""):
    about = json.loads((shared / "reference/panel.json").read_text())[name]
    text = "treatment: law; outcome: {outcome}; unit: {unit}; time: year; law -> {outcome}".format(**about)

    def run(**options):
        launch = {"treated": about["treated"], "start": about["first_post_period"]}
        return dagkit.estimate(dagkit.parse(f"{text}; {extra}"), shared / about["file"], **launch, **options)

    return about, run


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


# Each study's table, outcome, unit, treated unit and first treated year.
PANELS = {
    "texas": (texas, "bmprison", "statefip", 48, 1993),
    "gapminder": (gapminder, "lifeExp", "country", "Kenya", 1992),
}


def packaged(name):
    """The outcome by year for the treated unit and for its donors, the launch, and dagkit's headline."""
    source, outcome, unit, treated, start = PANELS[name]
    table = source.load_pandas().data
    model = dagkit.parse(f"treatment: law; outcome: {outcome}; unit: {unit}; time: year; law -> {outcome}")
    wide = table.pivot(index="year", columns=unit, values=outcome).astype(float)
    wide = wide.loc[:, wide[wide.index < start].std() > 0]  # Vermont is 0 throughout the history

    def run(**options):
        return dagkit.estimate(model, table, treated=str(treated), start=start, **options).headline

    return wide[treated], wide.drop(columns=treated), wide.index < start, run


def simplex(target, donors):
    """The weights from 0 to 1 that sum to 1 and fit best, by non-negative least squares on the gaps."""
    gaps = donors.sub(target, axis=0).to_numpy()
    weights = nnls(np.vstack([gaps / gaps.std(), np.ones(gaps.shape[1])]), np.append(0 * target, 1))[0]
    return pd.Series(weights / weights.sum(), donors.columns)


@pytest.mark.parametrize("name", PANELS)
@pytest.mark.parametrize("scale", ["none", "mean", "z"])
def test_synthetic_control_has_the_exact_weights(name, scale):
    target, donors, before, run = packaged(name)

    def centre_and_unit(values):
        history = values[before]
        return {"none": (0, 1), "mean": (0, history.mean()), "z": (history.mean(), history.std())}[scale]

    (centre, unit), (centres, units) = centre_and_unit(target), centre_and_unit(donors)
    scaled = (donors - centres) / units
    weights = simplex((target[before] - centre) / unit, scaled[before])
    gaps, found = target - centre - unit * (scaled @ weights), run(scale=scale)

    assert found.effect == pytest.approx(gaps[~before].mean(), rel=1e-6)
    assert found.details["increment"]["effect"] == pytest.approx(gaps[~before].sum(), rel=1e-6)
    assert sorted(found.details["weights"].values()) == pytest.approx(sorted(weights[weights > 0]), abs=1e-6)
    assert found.details["fit"]["rmspe"] == pytest.approx(np.sqrt((gaps[before] ** 2).mean()), rel=1e-6)


def test_the_t_test_on_texas_follows_its_definition():
    """Chernozhukov, Wüthrich and Zhu: three blocks of the history are held out in turn."""
    target, donors, before, run = packaged("texas")
    history, effects = target.index[before], []
    for block in np.split(history[-6:].to_numpy(), 3):
        rest = history.difference(block)
        gaps = target - donors @ simplex(target.loc[rest], donors.loc[rest])
        effects.append(gaps[~before].mean() - gaps.loc[block].mean())
    found = run(scale="none", inference="ttest")

    se = np.sqrt(1 + 6 / 8) * np.std(effects, ddof=1) / np.sqrt(3)
    assert (found.effect, found.se) == pytest.approx((np.mean(effects), se), rel=1e-6)


def test_sdid_on_texas_agrees_with_diff_diff():
    """The figures are those of `SyntheticDiD` in the Python package diff-diff 3.13.0, without Vermont."""
    found = packaged("texas")[-1](method="sdid", scale="none")
    assert found.effect == pytest.approx(19485.9035, rel=1e-3)
    assert found.details["time_weights"] == pytest.approx({"1992": 1})


def test_false_launches_in_real_avocado_prices_seldom_find_an_effect():
    table = avocado.load_pandas().data
    model = dagkit.parse("treatment: tv; outcome: AveragePrice; time: Date; tv -> AveragePrice")
    dates = pd.to_datetime(table["Date"]).sort_values().tolist()

    found = [
        dagkit.estimate(model, table, start=dates[at], end=dates[at + 7]).headline for at in range(56, 160, 8)
    ]
    assert sum(each.excludes_zero for each in found) <= 2  # of 13; three or more has a chance of 2.5%
