"""Tables as people keep them give the clean table's answer, or a message with the unit and the date."""

import numpy as np
import pandas as pd
import pytest

import dagkit


def effect(model, table, **options):
    return dagkit.estimate(model, table, **options).headline.effect


def at(table, city, date):
    return (table["city"] == city) & (table["date"] == date)


def test_every_way_of_giving_the_same_campaign_agrees(regional, long, tmp_path):
    expected, launch = pytest.approx(effect(regional, long)), {"treated": "a", "start": "3 March 2025"}
    columns = long.pivot(index="date", columns="city", values="sales")
    columns.assign(Total=columns.sum(axis=1)).to_csv(tmp_path / "wide.csv", sep=";", decimal=",")

    assert effect(regional, long) == pytest.approx(200, abs=20)
    assert effect(regional, long.sample(frac=1, random_state=0)) == expected
    assert effect(regional, long.drop(columns="tv"), **launch) == expected
    assert effect(regional, long.assign(tv=long["tv"].map({1: "on", 0: "off"}))) == expected
    assert effect(regional, long.assign(tv=long["tv"].map({1: 950.0}))) == expected
    assert effect(regional, long.assign(tv=long["city"] == "A"), start="2025-03-03") == expected
    assert effect(regional, columns.reset_index(), **launch) == expected
    assert effect(regional, tmp_path / "wide.csv", **launch) == expected


@pytest.mark.parametrize(
    ("times", "start", "period"),
    [
        (pd.date_range("2020-01-06", periods=70, freq="7D"), "2021-02-03", "week"),
        (pd.date_range("2020-01-01", periods=70, freq="ME"), "2024-09", "month"),
        (pd.date_range("2020-01-01", periods=70, freq="MS").strftime("%Y%m").astype(int), 202409, "month"),
        (pd.date_range("2000-01-01", periods=70, freq="QE"), "2014 Q1", "quarter"),
        (pd.bdate_range("2025-01-06", periods=70), "2025-03-25", "day"),
        (range(1950, 2020), 2006, "year"),
        (range(70), "56", "period"),
    ],
)
def test_any_calendar_gives_the_same_answer(regional, long, times, start, period):
    analysis = dagkit.estimate(
        regional, long.drop(columns="tv").assign(date=np.tile(times, 10)), treated="A", start=start
    )

    assert analysis.headline.effect == pytest.approx(effect(regional, long))
    assert (analysis.headline.details["period"], analysis.findings) == (period, ())


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (
            lambda t: pd.concat([t, t[at(t, "C", "2025-02-01")]]),
            {},
            "`C` has more than one row for 2025-02-01",
        ),
        (
            lambda t: t[(t["city"] != "A") | (t["date"] < "2025-03-08")],
            {"end": "2025-03"},
            "`A` on 2025-03-08",
        ),
        (lambda t: t.assign(tv=t["tv"].mask(at(t, "A", "2025-03-02"))), {}, "dates are unknown"),
        (
            lambda t: t[t["date"] > "2025-02-25"],
            {"method": "synth"},
            "`A`: 5 days before the launch on 2025-03-03",
        ),
        (lambda t: t[t["date"].dt.month != 2], {}, "no row for 2025-02-01"),
        (lambda t: t.assign(tv=t["city"] == "A"), {}, "give `--start DATE`"),
        (lambda t: t.drop(columns="tv"), {"start": "2025-03-03"}, "--treated A,B"),
        (lambda t: t, {"treated": "Atlantis"}, "`Atlantis`, which is not a unit"),
        (lambda t: t, {"start": "02/03/2025"}, "day or the month first"),
        (lambda t: t, {"start": "2026-01-01"}, "none of the table's dates"),
        (lambda t: t, {"log": True}, "`log` has no effect on `synth`"),
        (lambda t: t, {"method": "synth", "treated": "all", "start": "2025-03-03"}, "needs untreated units"),
    ],
)
def test_a_table_that_cannot_answer_says_where(regional, long, spoil, options, message):
    with pytest.raises(dagkit.DagkitError, match=message):
        dagkit.estimate(regional, spoil(long), **options)


@pytest.mark.parametrize(
    ("dates", "value", "message"),
    [
        (("2025-01-01", "2026-01-01"), 0, "`B` stays at 0 from 2025-01-06"),
        (("2025-01-01", "2026-01-01"), 40, "`B` stays at 40 from 2025-01-06"),
        (("2025-02-01", "2025-02-02"), np.nan, "`B` has no value on 2025-02-01"),
        (("2025-03-10", "2026-01-01"), 0, "`B` drops to 0 on 2025-03-10"),
    ],
)
def test_a_faulty_donor_is_left_out_by_name(regional, long, dates, value, message):
    long.loc[(long["city"] == "B") & long["date"].between(*dates), "sales"] = value
    analysis = dagkit.estimate(regional, long)

    assert analysis.headline.effect == pytest.approx(effect(regional, long[long["city"] != "B"]))
    assert message in analysis.findings[0].message


def test_a_gap_in_the_history_is_skipped_and_named(regional, long):
    analysis = dagkit.estimate(regional, long[~at(long, "A", "2025-02-01")])

    assert analysis.headline.effect == pytest.approx(effect(regional, long[long["date"] != "2025-02-01"]))
    assert "`A` on 2025-02-01" in analysis.findings[0].message


def test_a_unit_that_the_column_calls_treated_is_no_donor(regional, long):
    long.loc[(long["city"] == "B") & (long["date"] >= "2025-03-03"), "tv"] = 1

    assert "B" not in set(dagkit.estimate(regional, long, treated="A").table("weights")["donor"])


def test_dates_after_the_campaign_count_only_when_asked(regional, long):
    long.loc[long["date"] > "2025-03-09", "tv"] = 0

    assert dagkit.estimate(regional, long).headline.details["periods"] == 7
    assert dagkit.estimate(regional, long, end="2025-03").headline.details["periods"] == 14


def test_a_panel_without_unit_is_not_taken_for_one_series(national, long):
    with pytest.raises(dagkit.InputError, match="add `unit: COLUMN`"):
        dagkit.estimate(national, long)


def test_a_word_listed_as_missing_is_a_missing_value(regional, long):
    graph = "treatment: tv; outcome: sales; unit: city; time: date; tv -> sales; sales [missing=[closed]]"
    shut = at(long, "A", "2025-01-20")
    table = long.assign(sales=long["sales"].astype(str).mask(shut, "closed"))

    assert effect(dagkit.parse(graph), table) == pytest.approx(effect(regional, long[~shut]))


def test_a_code_that_a_stata_file_labels_unknown_is_asked_about(regional, long, tmp_path):
    table = long.assign(sales=long["sales"].round().astype("int32").mask(at(long, "A", "2025-01-20"), 1999))
    table.to_stata(tmp_path / "t.dta", write_index=False, value_labels={"sales": {1999: "Don't know"}})

    with pytest.raises(dagkit.Refusal) as asked:
        effect(regional, tmp_path / "t.dta")
    assert asked.value.findings[0].answers == ("sales [missing=[1999]]", "sales [missing=[]]")


def test_a_slip_among_yes_and_no_does_not_move_the_launch(regional, long):
    slip = long["tv"].map({1: "yes", 0: "no"}).mask(at(long, "A", "2025-02-10"), "noo")
    media = long["tv"].map({1: "tv", 0: "none"}).mask(at(long, "A", "2025-03-10"), "radio")

    with pytest.raises(dagkit.InputError) as error:
        effect(regional, long.assign(tv=slip))
    assert error.value.findings[0].code == "unclear-treatment"
    assert effect(regional, long.assign(tv=media)) == effect(regional, long)
