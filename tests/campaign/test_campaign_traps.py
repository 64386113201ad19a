"""Tables without noise, discounts that come with the campaign, and holidays."""

import numpy as np
import pandas as pd
import pytest

import dagkit

STEP = np.arange(40.0)[:, None]
DISCOUNTED = "treatment: tv; outcome: sales; unit: city; time: date; tv -> sales; discount -> tv, sales"


def table(sales, start, effect=10, **columns):
    """Weekly rows, with the campaign in the first city."""
    weeks, cities = np.indices(sales.shape)
    tv = (weeks >= start) & (cities == 0)
    columns |= {"city": cities, "tv": tv, "sales": sales + effect * tv}
    dates = pd.Timestamp("2021-01-04") + pd.to_timedelta(7 * weeks.ravel(), "D")
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}).assign(date=dates)


@pytest.mark.parametrize("method", ["synth", "sdid"])
@pytest.mark.parametrize(
    "sales",
    [
        2 * STEP + [300, 100, 150, 200],
        2 * STEP + 10 * np.sin(STEP) + [20, 100, 150, 200],
        (1 + 0.02 * STEP) * [300, 100, 150, 200],
        2 * STEP + [120, 100],
        0 * STEP + [120, 100, 150],
    ],
    ids=["parallel and largest", "parallel and smallest", "proportional", "one donor", "flat"],
)
def test_a_panel_without_noise_gets_the_exact_answer(regional, sales, method):
    analysis = dagkit.estimate(regional, table(sales, 30), method)

    assert [analysis.headline.low, analysis.headline.high] == pytest.approx([10, 10], abs=1e-4)
    assert not analysis.findings


@pytest.mark.parametrize("sales", [100 + 0 * STEP, 100 + 2 * STEP, 100 * 1.02**STEP])
def test_a_series_without_noise_gets_the_exact_answer(regional, sales):
    found = dagkit.estimate(regional, table(sales, 30), assume_no="season").headline

    assert [found.low, found.high] == pytest.approx([10, 10], abs=1e-3)


def discounted(seed, amount=0, share=0.2, noise=0.04):
    """The discount comes with the campaign, and otherwise ran for two weeks in one donor."""
    random, discount = np.random.default_rng(seed), np.zeros((60, 10))
    discount[48:, 0] = discount[20:22, 1] = 1
    usual = random.uniform(300, 3000, 10) * (1 + noise * random.normal(size=discount.shape))
    return table(usual * (1 + share * discount) + amount * discount, 48, 100, discount=discount)


@pytest.mark.parametrize("kind", [{}, {"amount": 200, "share": 0}])
def test_the_interval_allows_for_a_confounder_that_is_barely_seen_alone(kind):
    model = dagkit.parse(DISCOUNTED)
    found = [dagkit.estimate(model, discounted(seed, **kind)).headline for seed in range(15)]

    assert sum(each.low < 100 < each.high for each in found) >= 13
    assert np.median([abs(each.effect - 100) for each in found]) < 200


def test_conformal_inference_refuses_such_a_confounder():
    with pytest.raises(dagkit.Refusal, match="`discount` changed mostly with the campaign"):
        dagkit.estimate(dagkit.parse(DISCOUNTED), discounted(0), inference="conformal")


def test_placebos_give_a_real_width_when_the_donors_match_the_history_exactly(regional):
    sales = 1000 + 10 * np.random.default_rng(0).normal(size=(10, 100))
    sales[:6, 0] = sales[:6, 1:].mean(axis=1)
    found = dagkit.estimate(regional, table(sales, 6, 100), inference="placebo").headline

    assert found.details["fit"]["rmspe"] < 1e-6
    assert 1 < found.high - found.low < 1000


def test_a_rank_is_reconciled_with_a_smaller_p_value(regional, long):
    assert "Rank alone would give p = 0.100" in " ".join(repr(dagkit.estimate(regional, long)).split())


def with_holiday(history):
    """Two weeks of each year sell 60% more, and the eight-week campaign, which adds 100, covers them."""
    week = np.arange(history + 8)[:, None]
    noise = np.random.default_rng(0).normal(0, 20, week.shape)
    return table(1000 + 600 * ((week - history - 2) % 52 < 2) + noise, history, 100)


def test_a_holiday_that_comes_back_each_year_is_not_counted_as_effect(regional):
    found = dagkit.estimate(regional, with_holiday(110)).headline

    assert 50 < found.low < 100 < found.high < 150


def test_a_holiday_seen_once_widens_the_interval_and_is_named(regional):
    analysis = dagkit.estimate(regional, with_holiday(78))

    assert analysis.headline.low < 100 < analysis.headline.high
    assert "stood out on these dates in an earlier year" in analysis.findings[0].message


def test_a_holiday_that_the_history_lacks_widens_the_interval_and_is_named(regional):
    analysis = dagkit.estimate(regional, with_holiday(40), assume_no="season")

    assert analysis.headline.low < 100 < 250 < analysis.headline.high
    assert "jumped for 2021-10-25 to 2021-11-01 alone" in analysis.findings[0].message


@pytest.mark.parametrize(
    "shape",
    [[4, 4, 0, 0, 0, 0, 0, 0], [0, 1, 2, 3, 4, 5, 6, 7], [0, 4, 4, 4, 4, 4, 4, 4], [4, 4, 0, 0, 0, 4, 4, 0]],
    ids=["fades", "builds up", "lags", "two flights"],
)
def test_an_effect_that_changes_over_the_campaign_is_not_taken_for_a_holiday(regional, shape):
    sales = np.random.default_rng(0).normal(1000, 20, 48) + np.append(np.zeros(40), 150 * np.array(shape))

    weeks = table(sales[:, None], 40, 0)
    in_spring = weeks.assign(date=weeks["date"] + pd.Timedelta(weeks=26))

    assert not dagkit.estimate(regional, in_spring, assume_no="season").findings


def with_season(launch, history, lifts, seed):
    """Each year, sales and searches climb by `lifts` in the campaign's four weeks. The campaign adds 100."""
    random, day = np.random.default_rng(seed), np.arange(-history, 28)
    busy, demand = np.interp(day % 365, (0, 33, 40), (0, 1, 0)), 1 + random.normal(0, 0.03, len(day))
    sales, searches = (1000 * demand * (1 + lift * busy) + random.normal(0, 15, len(day)) for lift in lifts)
    dates = pd.Timestamp(launch) + pd.to_timedelta(day, "D")
    return pd.DataFrame(
        {"date": dates, "tv": day >= 0, "sales": sales + 100 * (day >= 0), "searches": searches}
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("launch", "lifts", "cause"),
    [
        ("2025-06-02", (0.5, 0.2), "`searches` rose above its earlier range"),
        ("2025-06-02", (-0.5, -0.2), "`searches` fell below its earlier range"),
        ("2025-11-17", (0.4, 0), "what the Christmas season does to `sales`"),
    ],
)
def test_a_season_that_the_history_lacks_is_not_taken_for_an_effect(national, launch, lifts, cause, seed):
    analysis = dagkit.estimate(national, with_season(launch, 210, lifts, seed))

    assert analysis.headline.low < 100 < analysis.headline.high
    assert cause in analysis.findings[0].message
    assert "assuming no season moved `sales`" in " ".join(repr(analysis).split("\n\n")[0].split())


def test_a_season_that_the_control_tracks_leaves_the_effect_clear(national):
    found = dagkit.estimate(national, with_season("2025-06-02", 210, (0.2, 0.2), 0)).headline

    assert 0 < found.low < 100 < found.high < 200


def test_last_years_christmas_is_part_of_the_forecast(national):
    found = dagkit.estimate(national, with_season("2025-11-17", 420, (0.4, 0.2), 0)).headline

    assert 0 < found.low < 100 < found.high < 200
    assert "the Christmas season" in found.details["seasons"]


def test_a_flag_that_stays_on_for_longer_than_before_is_nothing_new(national):
    days = with_season("2025-06-02", 210, (0, 0), 0)
    flag = (days.index % 10 == 0) | days["tv"]
    found = dagkit.estimate(national, days.assign(searches=flag, sales=days["sales"] + 300 * flag)).headline

    assert 50 < found.low < 100 < found.high < 150


def test_cities_that_launch_after_the_end_are_donors(regional, long):
    rollout = long.assign(tv=long["tv"] | (long["date"] >= "2025-03-10"))
    found = dagkit.estimate(regional, rollout, end="2025-03-09").headline

    assert (found.method, found.details["treated"], found.details["donors"]) == ("synth", ["A"], 9)
    assert 0 < found.low < 200 < found.high
