"""What an analysis reports, against the truth of the simulated market."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.stats import spearmanr

import dagkit
from dagkit.cli import main
from dagkit.simulation.examples.lifetime_value import Channel, Market, draw
from dagkit_estimators.lifetime import policies
from dagkit_estimators.lifetime.panel import mixes
from lifetime.customer_data import HEAD, HIDDEN, codes, refusal, run, table

NONE, ALWAYS = np.zeros(1), np.ones(1)


@pytest.fixture(scope="module")
def world():
    return draw(Market())


@pytest.fixture(scope="module")
def analysis(world):
    options = {"worth": 50, "margin": 0.4, "cost": 0.5, "currency": "€", "contact_list": range(1, 1001)}
    return dagkit.estimate(*dagkit.example("lifetime-value"), "clv", **options)


def scenarios(analysis):
    return {row["name"]: row for row in analysis.details["scenarios"]}


def near(figure, truth):
    """Within three posterior sds."""
    return abs(figure["mean"] - truth) < 3 * (figure["high"] - figure["low"]) / 3.92


def test_modelling_the_targeting_removes_the_bias(analysis):
    shifts = {estimate.method: estimate.details["probit_shift"]["mean"] for estimate in analysis}

    assert shifts == pytest.approx({"clv": 0.60, "clv-no-targeting": 0.71, "naive": 0.90}, abs=0.035)
    assert analysis.headline.effect == pytest.approx(0.118, abs=3 * analysis.headline.se)
    assert [estimate.identified for estimate in analysis] == [True, False, False]
    assert (analysis.headline.adjusted, analysis.details["fixed_hidden"]) == (("loyalty",), ["keenness"])
    assert codes(analysis) == set() and codes(analysis, "note") == {"fixed-confounder"}


def test_every_scenario_is_worth_what_the_truth_says(analysis, world):
    customers, today = analysis.table("customers"), world.panel.contact_rates(13)[:, 0]
    rates = {"none": 0, "today": today, "fewer": 0.8 * today, "everyone": 1, "list": np.arange(5000) < 1000}
    cost = 0.5 * sum(1.1 ** (-week * 7 / 365.25) for week in range(1, 53))
    net = 20 * (world.purchases(ALWAYS) - world.purchases(NONE)) - cost
    found = scenarios(analysis)

    for name, rate in (rates | {"best": customers["best_rate"]}).items():
        assert near(found[name]["value"], 20 * world.purchases(NONE).sum() + (rate * net).sum()), name
        assert name == "today" or near(found[name]["against_today"], ((rate - today) * net).sum()), name
    assert found["best"]["spend"] <= found["today"]["spend"] + 1e-6
    assert found["best"]["value"]["mean"] == max(row["value"]["mean"] for row in found.values())


def test_each_customers_intervals_hold_their_truth(analysis, world):
    customers, lift = analysis.table("customers"), world.chance(ALWAYS) - world.chance(NONE)
    truths = {"baseline": world.chance(NONE), "responsiveness": world.response[:, 0], "lift": lift}
    truths |= {
        "value_without": 20 * world.purchases(NONE),
        "potential": 20 * (world.purchases(ALWAYS) - world.purchases(NONE)),
    }

    assert list(customers["customer"]) == list(range(1, 5001))
    for name, truth in truths.items():
        assert (
            0.93 < ((customers[f"{name}_low"] <= truth) & (truth <= customers[f"{name}_high"])).mean() < 0.985
        )
    assert customers["active"].mean() == pytest.approx(world.active.mean(), abs=0.04)
    assert spearmanr(customers["potential"], truths["potential"])[0] > 0.68
    total = scenarios(analysis)["today"]["against_none"]["mean"]
    assert customers["increment"].sum() == pytest.approx(total)
    assert analysis.table("segments")["increment"].sum() == pytest.approx(total)


def test_the_report_and_the_json_hold_every_part(analysis, tmp_path):
    analysis.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert page.count('aria-label="What each policy would gain') == 2  # drawn wide and narrow

    for words in (
        "Best use of",
        "high baseline, high response",
        "by conventional value",
        "nothing carries over",
    ):
        assert words in page
    assert json.loads(json.dumps(analysis.to_dict(), allow_nan=False))["headline"] == "clv"

    assert analysis.headline.to_dict()["p_value"] < 0.001 and ">SE</th>" in page


def test_two_channels_each_get_their_effect_and_budget_can_move():
    world = draw(Market(2000, 20, (Channel("email"), Channel("mail", 0.3, 0.0, 0.2, leaning=-1.0))))
    head = "treatment: email, mail; outcome: purchase; unit: customer; time: week; unobserved: keenness\n"
    graph = 'email, mail -> purchase; loyalty, keenness -> email, mail, purchase; email [history="any 4"]'

    analysis = run(world.table(), graph, head, worth=1, costs="email=0.01, mail=0.03")

    assert near(analysis["clv", "email"].details["probit_shift"], 0.6)
    assert near(analysis["clv", "mail"].details["probit_shift"], 0.3)
    today = world.panel.contact_rates(13)
    moved = policies.moved(today, 1, 0, 0.2, np.array([1.0, 3.0]), world.panel.listed)
    truth = (policies.shares(moved) - policies.shares(today)) * np.column_stack(
        [*map(world.purchases, mixes(2))]
    )
    found = scenarios(analysis)
    assert near(found["move to email"]["against_today"], truth.sum())
    assert found["move to email"]["spend"] == pytest.approx(found["today"]["spend"])
    assert found["move to email"]["against_today"]["low"] > 0 > found["move to mail"]["against_today"]["high"]
    assert {"lift_email_low", "best_rate_mail"} <= set(analysis.table("customers"))
    assert "`mail` raises it by" in repr(analysis).replace("\n", " ")


def test_a_season_is_allowed_for_whether_or_not_the_graph_names_it():
    data = table(2000, 26, season=True)

    named, found, off = run(data, HIDDEN + "sale -> contact, purchase"), run(data), run(data, calendar="none")

    assert (named.details["calendar"], named.details["waves"], found.details["waves"]) == (["sale"], 1, 2)
    assert found.headline.effect == pytest.approx(named.headline.effect, rel=0.01)
    assert near(named.headline.details["probit_shift"], 0.6)
    assert off.headline.effect > named.headline.effect + 2 * named.headline.se
    assert "no-calendar" in codes(off) and codes(named) == codes(found) == set()


def test_amounts_give_each_customer_their_own_value_of_a_purchase():
    data = table(baseline=-1.0)
    plain = run(data).table("customers")

    priced = run(data.assign(purchase=data["purchase"] * np.where(data["customer"] % 2, 10, 30)), margin=0.5)

    ratio = (priced.table("customers")["value_without"] / plain["value_without"])[
        data.groupby("customer")["purchase"].any().to_numpy()
    ]
    assert ratio.groupby(plain["customer"] % 2).median().tolist() == pytest.approx([15, 5], rel=0.05)


def test_the_command_exports_customers_and_draws(tmp_path):
    (tmp_path / "g.dag").write_text(HEAD + HIDDEN)
    table(400, baseline=-1.0).to_csv(tmp_path / "t.csv", index=False)
    exports = [f"--export={name}={tmp_path / name}.csv" for name in ("customers", "draws")]

    result = CliRunner().invoke(
        main,
        [
            "estimate",
            str(tmp_path / "g.dag"),
            str(tmp_path / "t.csv"),
            "--method=clv",
            "--posterior=draws",
            "--draws=200",
            *exports,
        ],
    )

    assert result.exit_code == 0, result.output
    assert "importance draws" in result.stdout
    assert len(pd.read_csv(tmp_path / "customers.csv")) == 400
    draws = pd.read_csv(tmp_path / "draws.csv")
    assert draws["weight"] @ draws["response to contact: mean"] == pytest.approx(0.6, abs=0.12)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cost": 0.1}, "--worth"),
        ({"cost": 5000, "worth": 20}, "one contact"),
        ({"costs": "mail=1", "worth": 20}, "contact=0.1"),
        ({"contact_list": ["a", "b"]}, "as in the data"),
        ({"customer_table": "x.csv"}, "--contacts"),
    ],
)
def test_an_option_that_cannot_be_meant_says_what_would_work(options, words):
    assert words in refusal(table(), **options).help
