"""Odd values, unknown seasons and dates of closure: a right answer, or a question that one line settles."""

import numpy as np
import pandas as pd
import pytest

import dagkit

ALONE = "treatment: tv; outcome: sales; time: date; tv -> sales"
CONTROLLED = f"{ALONE}; searches <-> sales"
REGIONAL = f"{ALONE}; unit: city"


def run(text, table, **options):
    return dagkit.estimate(dagkit.parse(text), table, **options)


def refused(text, table, **options):
    with pytest.raises(dagkit.Refusal) as refusal:
        run(text, table, **options)
    return refusal.value.findings


def opening(analysis):
    return " ".join(repr(analysis).split("\n\n")[0].split())


def nation(history=72, after=8, days=7, effect=50, season=0.0, seed=0):
    """`season` lifts sales for the 100 days that begin, each year, on the date of the launch."""
    random, step = np.random.default_rng(seed), np.arange(-history, after)
    demand = 1000 + random.normal(0, 20, len(step))
    sales = demand * (1 + season * (step * days % 365 < 100)) + effect * (step >= 0)
    noise = random.normal(0, 8, (2, len(step)))
    dates = pd.Timestamp("2025-06-02") + pd.to_timedelta(step * days, "D")
    return pd.DataFrame(
        {"date": dates, "tv": step >= 0, "sales": sales + noise[0], "searches": demand + noise[1]}
    )


@pytest.mark.parametrize(
    ("text", "column", "row", "factor"),
    [
        (ALONE, "sales", 79, 2 / 7),
        (ALONE, "sales", 79, 5 / 7),
        (ALONE, "sales", 75, 0),
        (ALONE, "sales", 75, 10),
        (ALONE, "sales", 30, 10_000),
        (CONTROLLED, "sales", 79, 6 / 7),
        (CONTROLLED, "searches", 79, 2 / 7),
        (CONTROLLED, "searches", 74, -1),
        (CONTROLLED, "searches", 40, 10_000),
    ],
)
def test_an_odd_value_is_asked_about_and_either_line_settles_it(text, column, row, factor):
    table = nation()
    table.loc[row, column] *= factor

    [question] = refused(text, table)
    unknown, real = question.answers
    assert (question.code, question.nodes) == ("odd-value", (column,))
    assert f"{table['date'][row]:%Y-%m-%d}" in question.message
    found = run(f"{text}; {unknown}", table).headline
    assert 0 < found.low < 50 < found.high < 100
    assert run(f"{text}; {real}", table).headline.details["periods"] == 8


def test_all_of_a_tables_questions_come_at_once():
    table = nation()
    table.loc[[20, 76], "sales"], table.loc[50, "searches"] = 9_999_999, -1

    answers = [question.answers[0] for question in refused(CONTROLLED, table)]
    assert answers == ["sales [missing=[9999999]]", "searches [missing=[-1]]"]


def test_a_code_that_fills_most_of_the_campaign_is_not_taken_for_its_effect():
    table = nation()
    table.loc[74:, "sales"] = -1

    assert refused(ALONE, table)[0].answers[0] == "sales [missing=[-1]]"


def test_an_offer_that_comes_with_the_campaign_is_no_odd_value():
    table = nation()
    table["offer"] = np.where(table["tv"], 1, np.random.default_rng(1).normal(0, 0.05, len(table)))

    found = run(f"{CONTROLLED}; offer -> tv, sales", table).headline
    assert found.low < 50 < found.high


@pytest.mark.parametrize("effect", [-300, 0, 5_000])
def test_honest_series_are_asked_nothing(effect):
    for seed in range(5):
        found = run(CONTROLLED, nation(effect=effect, seed=seed)).headline
        assert found.effect == pytest.approx(effect, abs=30)


def test_an_odd_value_is_asked_about_in_a_treated_city_and_costs_a_donor_its_place(long):
    last = long["date"] == long["date"].max()
    spoilt = {city: long.assign(sales=long["sales"].mask(last & (long["city"] == city), 3)) for city in "AB"}

    assert refused(REGIONAL, spoilt["A"])[0].code == "odd-value"
    analysis = run(REGIONAL, spoilt["B"])
    assert [*analysis.details["units_left_out"]] == ["B"]
    assert analysis.headline.low < 200 < analysis.headline.high


def test_a_code_in_every_donor_on_one_date_is_asked_about(long):
    long.loc[(long["date"] == "2025-03-05") & (long["city"] != "A"), "sales"] = 9_999_999

    [question] = refused(REGIONAL, long)
    found = run(f"{REGIONAL}; {question.answers[0]}", long).headline
    assert 150 < found.low < 200 < found.high < 250


def test_planning_asks_about_an_odd_value_too():
    history = nation().iloc[:72].copy()
    history.loc[30, "sales"] = 9_999_999

    with pytest.raises(dagkit.Refusal, match="odd-value"):
        dagkit.power(dagkit.parse(ALONE), history, 8)


@pytest.mark.parametrize("text", [ALONE, f"{ALONE}; idle -> sales"])
@pytest.mark.parametrize("numbered", [False, True])
def test_with_nothing_to_stand_in_for_the_calendar_the_season_must_be_assumed_away(text, numbered):
    table = nation(182, 28, days=1, effect=0, season=0.2)
    table["idle"] = np.random.default_rng(1).normal(size=len(table))
    table["date"] = table.index if numbered else table["date"]

    assert [finding.code for finding in refused(text, table)] == ["unknown-season"]
    assumed = run(text, table, assume_no="season", margin=1, cost=10)
    assert not assumed.headline.identified
    assert "assuming no season" in opening(assumed)
    assert "Assuming no season, it pays" in " ".join(repr(assumed).split())


@pytest.mark.parametrize(("history", "after", "days"), [(52, 8, 7), (60, 8, 7), (400, 28, 1)])
def test_a_season_that_was_seen_only_once_does_not_pass_for_an_effect(history, after, days):
    analysis = run(ALONE, nation(history, after, days, effect=0, season=0.2))

    assert not analysis.headline.excludes_zero
    assert "backtest-missed" in [finding.code for finding in analysis.findings]


def test_only_the_season_can_be_assumed_away_and_only_for_a_forecast(long):
    for table, text, name in ((long, REGIONAL, "season"), (nation(), ALONE, "demand")):
        with pytest.raises(dagkit.InputError, match="bad-option"):
            run(text, table, assume_no=name)


@pytest.mark.parametrize("options", [{}, {"treated": "A", "start": "2025-03-03", "end": "2025-03-12"}])
@pytest.mark.parametrize("date", ["2025-03-02", "2025-03-05", "2025-03-13"])
def test_a_treated_city_may_lack_a_row(long, date, options):
    long.loc[long["date"] > "2025-03-12", "tv"] = 0
    found = run(REGIONAL, long[(long["city"] != "A") | (long["date"] != date)], **options).headline
    closed_everywhere = run(REGIONAL, long[long["date"] != date], **options).headline

    assert found.effect == pytest.approx(closed_everywhere.effect)
    assert found.low < 200 < found.high


@pytest.mark.parametrize("closure", ["sundays in A", "a day in each city", "zeros on a holiday"])
def test_dates_of_closure_are_ordinary(long, closure):
    day, city = long.index % 70, long.index // 70
    table = {
        "sundays in A": long[(city > 0) | (day % 7 != 6)],
        "a day in each city": long[day != 5 + 7 * city],
        "zeros on a holiday": long.assign(sales=long["sales"].mask(day.isin([20, 60]), 0)),
    }[closure]
    found = run(REGIONAL, table).headline

    assert found.details["donors"] == 9
    assert 150 < found.low < 200 < found.high < 250


def test_a_missing_row_that_may_be_a_zero_is_asked_about(long):
    long["sales"] = np.random.default_rng(0).poisson(2.0, len(long))
    launch, sparse = {"treated": "A", "start": "2025-03-03"}, long[long["sales"] > 0]

    [question] = refused(REGIONAL, sparse, **launch)
    found = run(f"{REGIONAL}; {question.answers[0]}", sparse, **launch).headline
    assert found.effect == pytest.approx(run(REGIONAL, long, **launch).headline.effect)
