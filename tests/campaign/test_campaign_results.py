"""Known effects come back, with words, figures and pictures that agree."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import dagkit
from dagkit.api.planning import power
from dagkit.cli.power import command
from dagkit.simulation.examples import national_tv, regional_tv


def test_cities_with_different_start_dates_each_get_their_own_effect(regional, long):
    second = (long["city"] == "E") & (long["date"] >= "2025-03-10")
    found = dagkit.estimate(
        regional, long.assign(tv=long["tv"] + second, sales=long["sales"] + 80 * second)
    ).headline
    truths = [
        (found.details["units"][0], 200),
        (found.details["units"][1], 80),
        (found.details["average"], 140),
    ]

    for figure, truth in [*truths, (found.details["increment"], 14 * 200 + 7 * 80), (vars(found), 280)]:
        assert 0.5 * truth < figure["low"] < truth < figure["high"]


def test_with_every_unit_treated_the_sum_is_forecast(regional, long):
    long["tv"] = long["date"] >= "2025-03-03"
    found = dagkit.estimate(regional, long, assume_no="season").headline

    assert found.method == "impact"
    assert found.details["observed"] == pytest.approx(long.loc[long["tv"], "sales"].sum())


def test_a_poor_fit_is_refused(regional, long):
    with pytest.raises(dagkit.Refusal, match=r"(?s)poor-fit.*--scale mean"):
        dagkit.estimate(
            regional, long.assign(sales=long["sales"] * (1 + (long["city"] == "A"))), scale="none"
        )
    climb = np.where(long["city"] == "A", 1.02 ** (long.index % 70), 1)
    with pytest.raises(dagkit.Refusal, match="no blend of the donors follows `A`"):
        dagkit.estimate(regional, long.assign(sales=long["sales"] * climb))


@pytest.mark.parametrize("until", ["2025-03-02", "2025-12-31"])
def test_a_deep_dip_before_launch_is_no_effect_whether_it_passes_or_lasts(regional, wide, until):
    wide.loc["2025-02-17":until, "C"] *= 0.7
    analysis = dagkit.estimate(regional, wide.reset_index(), treated="C", start="2025-03-03")

    assert not analysis.headline.excludes_zero
    assert [finding.code for finding in analysis.findings] == ["weak-fit"]


def test_without_an_effect_the_words_claim_none(regional, wide):
    analysis = dagkit.estimate(regional, wide.reset_index(), treated="C", start="2025-03-03", cost=500)

    assert repr(analysis).startswith("No clear effect")
    assert (
        json.loads(json.dumps(analysis.to_dict(), allow_nan=False))["details"]["money"]["cost_per_extra"][
            "high"
        ]
        is None
    )


def test_money_follows_the_increment(national, series):
    analysis = dagkit.estimate(national, series, cost=1000, worth=10, margin=0.4)
    extra, money = analysis.headline.details["increment"], analysis.details["money"]

    assert money["cost_per_extra"]["low"] == pytest.approx(1000 / extra["high"])
    assert money["return"]["effect"] == pytest.approx(extra["effect"] * 10 / 1000)
    assert money["net"]["low"] == pytest.approx(extra["low"] * 4 - 1000)
    assert money["verdict"] == analysis.decision.verdict == "pays"
    assert analysis.decision.range("profit") == pytest.approx((4 * extra["effect"],) * 2)
    assert analysis.decision.break_even == pytest.approx(1000 / 4 / 14)
    assert dagkit.estimate(national, series, cost=1e6).decision.verdict is None  # sales may not be money
    assert (
        dagkit.estimate(national, series, cost=1e6, margin=0.4).details["money"]["verdict"] == "does not pay"
    )


@pytest.mark.parametrize(("name", "example"), [("regional-tv", regional_tv), ("national-tv", national_tv)])
def test_the_examples_find_their_lift_and_draw_every_chart(name, example, tmp_path):
    analysis = dagkit.estimate(*dagkit.example(name))
    analysis.report(tmp_path / "report.html")

    assert analysis.headline.details["lift"]["effect"] == pytest.approx(example.LIFT, abs=0.03)
    assert analysis.to_dict() == dagkit.estimate(*dagkit.example(name)).to_dict()
    assert "With and without the campaign" in (tmp_path / "report.html").read_text()


def test_a_lift_of_the_detectable_size_is_mostly_detected(regional, wide):
    random, detected = np.random.default_rng(0), []
    for _ in range(8):  # the cities of one table share their luck
        table = wide.mean() * np.exp(
            pd.DataFrame(random.normal(0, 0.01, wide.shape), wide.index, wide.columns)
        )
        for proposal in power(regional, table.iloc[:56].reset_index(), 14).proposals:
            [city] = proposal.units
            lifted = table.assign(**{city: table[city] * (1 + proposal.lift * (table.index >= "2025-03-03"))})
            found = dagkit.estimate(regional, lifted.reset_index(), treated=city, start="2025-03-03")
            detected.append(found.headline.low > 0)

    assert 0.7 <= np.mean(detected) <= 0.95


def test_among_equal_cities_the_best_is_not_promised_its_luck(regional, wide):
    [best, *_] = power(regional, wide.reset_index(), 14).proposals

    assert best.lift > power(regional, wide.reset_index(), 14, best.units).lift


def test_a_noisy_city_ranks_last_and_a_past_campaign_is_not_counted(regional, long, tmp_path):
    long.loc[long["city"] == "D", "sales"] *= np.random.default_rng(0).lognormal(0, 0.1, 70)
    long.to_csv(tmp_path / "sales.csv", index=False)
    (tmp_path / "tv.dag").write_text("treatment: tv; outcome: sales; unit: city; time: date; tv -> sales")
    run = CliRunner().invoke(
        command, [str(tmp_path / "tv.dag"), str(tmp_path / "sales.csv"), "--periods=14", "--json"]
    )
    ranking = json.loads(run.stdout)

    assert ranking["proposals"][-1]["units"] == ["D"]
    assert ranking["history"] == ["2025-01-06", "2025-03-02"]
    assert ranking["proposals"][-1]["lift"] == pytest.approx(power(regional, long, 14, "D").lift)
