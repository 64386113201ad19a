"""Geo tests as marketers run them: going dark, several cells, rates and logarithms."""

import numpy as np
import pytest
from causaldata import texas

import dagkit

NAMED = {"treated": ["B", "C"], "start": "2025-03-03"}


@pytest.fixture
def cities(wide):
    return wide.reset_index().melt("date", var_name="city", value_name="sales")


def in_test(table):
    return table["city"].isin(["B", "C"]) & (table["date"] >= "2025-03-03")


def opening(analysis):
    return analysis.sections()[0].parts[0].text


@pytest.mark.parametrize(
    ("spend", "options"),
    [
        (lambda t: 50 * ~in_test(t), {}),
        (lambda t: 50 * ~in_test(t), {"method": "impact"}),
        (lambda t: np.where(in_test(t), np.nan, 50), NAMED),
        (lambda t: 50 * ~in_test(t) * (t["date"].dt.day_of_week < 5), NAMED),
        (lambda t: 50 - 15 * in_test(t) + t.index % 3, {**NAMED, "method": "sdid"}),
    ],
    ids=["found", "forecast", "blanks", "weekdays only", "only cut"],
)
def test_going_dark_measures_what_the_ads_add(regional, cities, spend, options):
    table = cities.assign(tv=spend(cities), sales=cities["sales"] + 200 * ~in_test(cities))
    analysis = dagkit.estimate(regional, table, cost=1000, margin=0.5, **options)
    details = analysis.headline.details

    assert analysis.headline.effect == pytest.approx(400, rel=0.1) and analysis.decision.verdict == "pays"
    assert details["lift"]["effect"] == pytest.approx(5600 / table["sales"][in_test(table)].sum(), rel=0.1)
    assert details["series"]["cumulative"][-1] == pytest.approx(details["increment"]["effect"])
    assert details["donors"] == 8


@pytest.mark.parametrize("more", [0, 30])
def test_spend_that_goes_on_or_rises_is_no_cut(regional, cities, more):
    spend = np.random.default_rng(0).uniform(40, 60, len(cities)) + more * in_test(cities)
    table = cities.assign(tv=spend, sales=cities["sales"] + 200 * in_test(cities))
    assert dagkit.estimate(regional, table, **NAMED).headline.effect == pytest.approx(400, rel=0.1)


@pytest.mark.parametrize(("nothing", "options"), [("none", {}), ("usual", {"reference": "usual"})])
def test_each_cell_has_its_own_effect_against_the_units_that_got_nothing(regional, cities, nothing, options):
    cell = cities["city"].map({"B": "video", "C": "video", "E": "search"})
    tv = cell.where(cities["date"] >= "2025-03-03").fillna(nothing)
    table = cities.assign(tv=tv, sales=cities["sales"] + 200 * (tv == "video") + 100 * (tv == "search"))
    analysis = dagkit.estimate(regional, table, cost=1, **options)
    video, search = (analysis["synth", f"{label} vs {nothing}"] for label in ("video", "search"))

    assert (video.effect, search.effect) == pytest.approx((400, 100), rel=0.15)
    assert video.details["donors"] == search.details["donors"] == 7
    assert analysis.decision.totals[0].gain == pytest.approx(14 * (video.effect + search.effect))
    assert "video" in opening(analysis) and "search" in opening(analysis)


def test_a_rate_is_not_summed(regional, cities):
    rate = 0.04 + np.random.default_rng(0).normal(0, 1e-5, len(cities)) + 0.005 * in_test(cities)
    analysis = dagkit.estimate(regional, cities.assign(sales=rate), **NAMED)
    assert "by 0.0050" in opening(analysis) or "by 0.0049" in opening(analysis)
    assert analysis.headline.effect == pytest.approx(0.01, rel=0.01) and "Total" not in str(analysis)


@pytest.mark.parametrize("method", ["synth", "sdid", "impact"])
def test_logarithms_give_a_percentage_in_any_units(regional, cities, method):
    model = dagkit.parse(f"{regional}\nsales [transform=log]")
    table = cities.assign(sales=cities["sales"] * (1 + 0.2 * in_test(cities)))
    found, cents = (
        dagkit.estimate(model, table.assign(sales=table["sales"] * factor), method, **NAMED).headline
        for factor in (1, 1e-4)
    )
    assert found.details["lift"]["effect"] == pytest.approx(0.2, abs=0.015) and found.target.log_outcome
    assert (cents.effect, cents.low) == pytest.approx((found.effect, found.low))
    with pytest.raises(dagkit.Refusal, match="do not add up"):
        dagkit.estimate(model, table, method, cost=1, **NAMED)
    with pytest.raises(dagkit.Refusal, match="no logarithm"):
        dagkit.estimate(model, table.assign(sales=table["sales"] - 1000), method, **NAMED)


def test_the_texas_prisons_show_that_choices_disagree(regional, long):
    model = dagkit.parse("treatment: x; outcome: bmprison; unit: statefip; time: year; x -> bmprison")
    analysis = dagkit.estimate(model, texas.load_pandas().data, treated=48, start=1993)
    [rival] = [each for each in analysis.headline.details["alternatives"] if each["disagrees"]]

    assert (rival["scale"], round(rival["effect"])) == ("none", 21_013) and "21,000" in opening(analysis)
    assert not dagkit.estimate(regional, long).findings


def test_wider_limits_reach_a_unit_beyond_its_donors(regional, cities):
    growth = cities["city"].map(dict(zip("ABCDEFGHIJ", [9, 4, 3, 3, 2, 2, 1, 1, 0, 0], strict=True)))
    sales = cities["sales"] * (1 + growth * (cities.index % 70) / 700)
    on = (cities["city"] == "A") & (cities["date"] >= "2025-03-03")
    table = cities.assign(tv=on, sales=sales + 300 * on)
    found = dagkit.estimate(regional, table, extrapolate=True).headline
    weights, limits = found.table("weights")["weight"], found.details["limits"]

    assert found.low < 300 < found.high < found.low + 300
    assert limits["least"] - 1e-9 <= weights.min() < 0 and weights.sum() <= limits["stretch"] + 1e-9
