"""Missing values, through `dagkit.estimate`."""

import numpy as np
import pandas as pd
import pytest
from causaldata import nhefs

import dagkit
from dagkit_estimators.core.rows import MemoryRows, Variable
from dagkit_estimators.effects.missing import trimming_bounds
from dagkit_estimators.nuisance.modeller import Modeller

TRIAL = dagkit.from_gallery("lost-to-follow-up")
# The effect is 2 on average, and larger in the old.
SHOP = """treatment: email; outcome: spend
age, income -> email, spend; email -> spend
age = normal(0, 1)
income = normal(0, 1)
email = bernoulli(logistic(0.5*age + 0.5*income))
spend = 20 + email*(2 + 2*age) + age + 2*income + normal(0, 1)
"""


def near(found, truth):
    return abs(found.effect - truth) < 3.5 * found.se


def shop(node, chance, causes, more="", rows=5000):
    """A table in which `node` goes missing, and the graph that says why."""
    model = dagkit.parse(f"{SHOP}{causes} -> r; r [hides={node}]; r = bernoulli(logistic({chance}))\n{more}")
    return model, dagkit.simulate(model, rows)


def test_nhefs_with_the_books_terms():
    """Hernán and Robins's program 12.7, and the doubly robust figure of delicatessen 4.3."""
    table, squared = nhefs.load_pandas().data, ["age", "smokeintensity", "smokeyrs", "wt71"]
    table = table.join(table[squared].add_suffix("2") ** 2)
    terms = ", ".join(["sex, race, education, exercise, active", *squared, *(f"{name}2" for name in squared)])
    graph = f"""treatment: qsmk; outcome: wt82_71; {terms} -> qsmk, wt82_71; qsmk -> wt82_71
        education, exercise, active [type=category]; cluster:\n"""
    for more in ("", f"qsmk, {terms} -> lost; lost [hides=wt82_71]"):
        found = dagkit.estimate(dagkit.parse(graph + more), table, ["ipw", "aipw"], "ate", terms="linear")
        assert [found["naive"].effect, found["ipw"].effect] == pytest.approx([2.540581, 3.496493])
        assert [found["aipw"].effect, found["aipw"].se] == pytest.approx([3.3935, 0.4794], abs=0.01)
        assert found.rows_used == 1629


def test_a_mediator_that_decides_the_loss_weights_the_rows_and_is_no_control():
    table = dagkit.simulate(TRIAL, 4000)
    found = dagkit.estimate(TRIAL, table, margin=1, cost=1)

    assert "dropout" not in table and not dagkit.simulate(TRIAL, 50, hidden=True).isna().any(axis=None)
    assert dagkit.true_effect(TRIAL) == 4 and near(found.headline, 4) and found["naive"].high < 3.5
    assert found.headline.adjusted == () and found.decision.units == table.diet.sum()
    assert found.headline.details["recovered"] == {
        "lost": {"weight_lost": table.weight_lost.isna().sum()},
        "given": ["diet", "nausea"],
        "assumed": [],
    }
    # With so few kinds of row, the answer is a sum over cells.
    filled = table.groupby(["diet", "nausea"]).weight_lost.transform("mean").groupby(table.diet).mean()
    assert found.headline.effect == pytest.approx(filled[1] - filled[0], abs=0.005)


@pytest.mark.parametrize("node", ["spend", "income", "email"])
def test_with_no_node_the_answer_is_still_about_everyone(node):
    _, table = shop(node, "1.5*age - 1", "age")
    model = dagkit.parse(f"{SHOP}{node} [blank=missing]")
    found, dropped = (dagkit.estimate(model, table, estimand="ate", drop_gaps=drop) for drop in (None, True))

    assert near(found.headline, 2) and dropped.headline.high < 1.5
    assert (found.rows_used, dropped.rows_used) == (5000, len(table.dropna()))
    assert [each.nodes for each in found.findings if each.code == "gaps"] == [(node,)]
    assert found["naive"].effect == pytest.approx(dropped["naive"].effect)
    assert (found["psm"].estimand == "ATE") == (node == "spend")  # matching takes no weights
    assert "methods-disagree" not in [each.code for each in found.findings] and "None" not in str(found)


def test_in_an_experiment_the_plain_comparison_of_complete_rows_needs_an_assumption():
    text = SHOP.replace("age, income -> email, spend", "age, income -> spend").replace(
        "0.5*age + 0.5*income", "0"
    )
    world = dagkit.parse(f"{text}age -> r; r [hides=spend]; r = bernoulli(logistic(1.5*age - 1))")
    found = dagkit.estimate(dagkit.parse(f"{text}spend [blank=missing]"), dagkit.simulate(world, 4000))
    assert near(found.headline, 2) and not near(found["naive"], 2) and not found["naive"].identified


def test_either_model_is_enough():
    curved = SHOP.replace("2*age)", "2*age*age - 2)")
    for text, chance in ((curved, "age - email"), (SHOP, "age*age*email - 1")):
        model = dagkit.parse(f"{text}age, email -> r; r [hides=spend]; r = bernoulli(logistic({chance}))")
        assert near(
            dagkit.estimate(model, dagkit.simulate(model, 20_000), "aipw", "ate", terms="linear").headline, 2
        )


def test_a_control_that_goes_missing_with_the_outcome_needs_its_node():
    model, table = shop("income", "0.5*(spend - 22)", "spend")
    assert near(dagkit.estimate(model, table, "aipw", "ate").headline, 2)
    assert not near(dagkit.estimate(dagkit.parse(SHOP), table, "aipw", "ate", drop_gaps=True).headline, 2)


def test_two_losses_that_each_follow_the_others_value_are_undone_together():
    more = "income -> s; s [hides=spend]; s = bernoulli(logistic(income - 1.5))"
    model, table = shop("income", "0.3*(spend - 25)", "spend", more)
    assert near(dagkit.estimate(model, table, "aipw", "ate").headline, 2)
    assert not near(dagkit.estimate(dagkit.parse(SHOP), table.dropna(), "aipw", "ate").headline, 2)


def test_few_seen_outcomes_set_the_intervals_width_and_lost_ones_stay_empty_in_the_match():
    model, table = shop("spend", "-2 + 4.5*email", "email", rows=400)
    found, complete = (dagkit.estimate(model, each) for each in (table, table.dropna()))
    reach = [(each.headline.high - each.headline.effect) / each.headline.se for each in (found, complete)]
    assert reach[0] > reach[1] > 2.03  # Student's t, on the seen outcomes and not on all 400 rows

    bought = table.assign(spend=table.spend.gt(21).map({True: "yes", False: "no"}).where(table.spend.notna()))
    matched = dagkit.estimate(model, bought, "psm").table("matched")
    assert matched.spend.fillna("lost").tolist() == bought.spend[matched.row].fillna("lost").tolist()


def test_a_control_that_hides_itself_does_not_bias_a_constant_effect():
    text = SHOP.replace("2 + 2*age", "2")
    model = dagkit.parse(f"{text}income -> r; r [hides=income]; r = bernoulli(logistic(2*income - 1))")
    table = dagkit.simulate(model, 4000)
    found = dagkit.estimate(dagkit.parse(f"{text}income [blank=missing]"), table, "aipw").headline
    assert near(found, 2) and [(each.code, each.nodes) for each in found.findings] == [("gaps", ("income",))]
    assert dagkit.estimate(model, table, "aipw", selected="r").rows_used == len(table.dropna())


def test_rows_that_lack_a_minor_control_cost_little_precision():
    model = dagkit.parse(
        SHOP.replace("2*income", "0.3*income").replace("2 + 2*age", "2") + "income [blank=missing]"
    )
    table = dagkit.simulate(model, 3000)
    gappy = table.assign(income=table.income.where(table.index % 3 > 0))
    whole, recovered, dropped = (
        dagkit.estimate(model, each, "aipw").headline for each in (table, gappy, gappy.dropna())
    )

    assert whole.se < recovered.se < 1.06 * whole.se and dropped.se > 1.18 * whole.se
    assert abs(recovered.effect - whole.effect) < whole.se


def test_a_yes_or_no_outcome_in_words_keeps_its_ratio():
    model = dagkit.parse(
        str(TRIAL).replace("1 + 2*diet + 5*nausea + normal(0, 3)", "bernoulli(0.1 + 0.5*nausea)")
    )
    table = dagkit.simulate(model, 6000)
    found = dagkit.estimate(
        model, table.replace({"weight_lost": {0: "no", 1: "yes"}}), measure="ratio"
    ).headline
    assert abs(np.log(found.effect * 0.15 / 0.35)) < 3.5 * found.se < 0.25


def test_a_kind_of_row_that_is_never_seen_is_refused_or_left_out():
    model, table = shop("spend", "-2 + 1000*(age > 1.5)", "age", rows=2000)
    with pytest.raises(dagkit.Refusal) as caught:
        dagkit.estimate(model, table)
    assert caught.value.findings[0].code == "poor-overlap"
    found = dagkit.estimate(dagkit.parse(SHOP), table, "aipw")
    assert found.rows_used == pytest.approx((table.age <= 1.5).sum(), abs=20)
    assert found.headline.target.restriction


def test_an_arm_that_lacks_a_control_is_refused_for_that():
    table = dagkit.simulate(dagkit.parse(SHOP), 300)
    table.loc[table.email == 1, "income"] = np.nan
    with pytest.raises(dagkit.Refusal) as caught:
        dagkit.estimate(dagkit.parse(f"{SHOP}income [blank=missing]"), table)
    assert (caught.value.findings[0].code, caught.value.findings[0].nodes) == (
        "few-rows",
        ("income", "email"),
    )


def test_a_cause_that_was_lost_with_the_outcome_explains_nothing():
    table = dagkit.simulate(TRIAL, 1000)
    table.loc[table.weight_lost.isna(), "nausea"] = np.nan
    with pytest.raises(dagkit.Refusal) as caught:
        dagkit.estimate(TRIAL.with_attributes("nausea", blank="missing"), table)
    assert (caught.value.findings[0].code, caught.value.findings[0].nodes) == (
        "not-recoverable",
        ("nausea", "weight_lost"),
    )


@pytest.mark.parametrize("sign", [1, -1])
def test_the_refusal_has_the_path_and_bounds_that_hold_the_truth(sign):
    text = SHOP.replace("2 + 2*age", "2")
    model = dagkit.parse(
        f"{text}spend -> r; r [hides=spend]; r = bernoulli(logistic({sign}*(spend - 21)/2 - 1))"
    )
    with pytest.raises(dagkit.Refusal) as caught:
        dagkit.estimate(model, dagkit.simulate(model, 5000))
    fault, bounds = caught.value.findings
    figures = bounds.to_dict()["figures"]
    low, high = figures["lower"], figures["upper"]

    assert (fault.code, fault.path) == ("not-recoverable", "spend -> r") and 0 < low < 2 < high < 4
    assert figures["low"] < low and high < figures["high"]


@pytest.mark.parametrize("fuller", [0, 1])
def test_bounds_are_trimmed_means_with_the_jackknifes_errors(fuller):
    random, arm = np.random.default_rng(fuller), np.repeat([0.0, 1.0], 200)
    y = np.where(
        np.arange(400) % 200 < np.where(arm == fuller, 160, 120), random.normal(size=400) + arm, np.nan
    )

    def bounds(keep):
        return trimming_bounds(
            MemoryRows.of({"a": arm[keep], "y": y[keep]}), "a", "y", list[Variable](), Modeller(False)
        )

    found, more, fewer = bounds(slice(None)), *(pd.Series(y[arm == a]).dropna() for a in (fuller, 1 - fuller))
    ends = sorted(
        (2 * fuller - 1) * (kept.mean() - fewer.mean()) for kept in (more.nsmallest(120), more.nlargest(120))
    )
    assert [found.low.effect, found.high.effect] == pytest.approx(ends)

    again = [
        (each.low.effect, each.high.effect) for each in (bounds(np.arange(400) != at) for at in range(400))
    ]
    assert [found.low.se, found.high.se] == pytest.approx(np.std(again, axis=0) * np.sqrt(399), rel=0.03)


def test_a_design_that_cannot_use_the_node_says_so():
    with pytest.raises(dagkit.Refusal) as caught:
        dagkit.estimate(dagkit.parse(f"{TRIAL}\nunit: patient; time: week"), pd.DataFrame(), "fe")
    assert caught.value.findings[0].code == "unsupported"
