"""`terms="auto"` finds the shape of the confounding, and finds the same one however the table is laid out."""

import numpy as np
import pandas as pd
import pytest

from adjust.studies import METHODS, confounded, estimate, run, study
from dagkit.errors import Refusal
from dagkit_estimators.core.terms import Along, Rule, is_jump


def learned_terms(table):
    runner, strategy = study(table)
    return runner.study(strategy).comparison.clear


SHAPES = {
    "square": lambda a, b: a**2 - 1,
    "product": lambda a, b: 1.5 * a * b,
    "threshold": lambda a, b: 3.0 * (a > 0.4) - 1,
    "two thresholds": lambda a, b: 3.0 * (a > 0) * (b > 0.3),
    "wave": lambda a, b: 2 * np.sin(2 * a),
    "threshold on a sum": lambda a, b: 3.0 * (a - 0.7 * b > 0.5) - 1,
    "curve only in a product": lambda a, b: (a**2 - 1) * b,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_curved_confounding_fools_straight_lines_and_not_the_default(shape):
    table = confounded(3_000, 1, SHAPES[shape])

    straight, learned = estimate("aipw", table, terms="linear"), estimate("aipw", table)

    assert abs(straight.effect - 2) > 0.4
    assert abs(learned.effect - 2) < 3 * learned.se < 0.3
    assert learned.details["terms"] and [row["term"] for row in learned.details["balance"]] == ["a", "b"]


@pytest.mark.parametrize("recorded", [lambda a: np.exp(4 * a), lambda a: np.where(a > 3.3, 1e12, a)])
def test_a_long_tail_does_not_hide_a_threshold(recorded):
    table = confounded(3_000, 2, SHAPES["threshold"])

    found = estimate("psm", table.assign(a=recorded(table.a)))

    assert abs(found.effect - 2) < 3 * found.se < 0.3


def test_straight_confounding_adds_nothing_and_a_threshold_is_named():
    assert estimate("psm", confounded(3_000, 3)).details["terms"] == []
    (term,) = estimate("psm", confounded(3_000, 3, SHAPES["threshold"])).details["terms"]
    assert float(term.removeprefix("a step in a at ")) == pytest.approx(0.4, abs=0.01)


def test_a_threshold_on_a_weighted_sum_is_found_with_its_weights():
    table = confounded(6_000, 3, SHAPES["threshold on a sum"])

    tier = next(term for term in learned_terms(table) if isinstance(term, Along) and is_jump(term))

    assert (*tier.index.weights, tier.shape.cut) == pytest.approx((1, -0.7, 0.5), abs=0.03)
    assert "a weighted sum of a and b" in estimate("psm", table).details["terms"]


def test_a_sum_is_found_among_many_numbers_that_do_not_matter():
    for seed in range(4):
        table = confounded(6_000, seed, lambda a, b: 2.0 * (a + b > 0) - 1)
        idle = pd.DataFrame(np.random.default_rng([seed, 1]).normal(size=(6_000, 30))).add_prefix("idle")

        found = estimate("aipw", table.join(idle))

        assert abs(found.effect - 2) < 3 * found.se
        assert "a weighted sum of a and b" in found.details["terms"]


def test_a_rule_on_two_numbers_is_found_with_both_thresholds():
    terms = learned_terms(confounded(6_000, 3, SHAPES["two thresholds"]))

    rule = next(term for term in terms if isinstance(term, Rule))

    cuts = {condition.term.name: condition.term.cut for condition in rule.conditions}
    assert cuts == pytest.approx({"a": 0, "b": 0.3}, abs=0.03)


@pytest.mark.parametrize("rows", [400, 3_000])
def test_a_steep_tier_on_skewed_numbers_is_covered(rows):
    errors = []
    for seed in range(20):
        rng = np.random.default_rng([seed, rows])
        a, b, c = rng.normal(size=rows), rng.lognormal(size=rows), rng.poisson(2, rows)
        d = rng.lognormal(size=rows) * (rng.random(rows) < 0.3)
        tier = a + 0.4 * b - 0.5 * c + 0.5 * d > 0.5
        t = rng.logistic(size=rows) < 1.6 * tier - 1.2
        y = t + 4 * tier + rng.normal(size=rows) / 2
        found = estimate("aipw", {"a": a, "b": b, "c": c, "d": d, "t": t, "y": y})
        errors.append((found.effect - 1) / found.se)

    assert np.sqrt(np.mean(np.square(errors))) < 1.5  # one, but for chance


def test_a_threshold_that_differs_by_plan_is_found_as_one_sum():
    rng = np.random.default_rng(6)
    a, plan = rng.normal(size=1_000), rng.choice(["basic", "plus", "trial"], 1_000, p=[0.5, 0.3, 0.2])
    tier = a > np.where(plan == "plus", -0.5, 0.5)
    t = rng.logistic(size=1_000) < tier - 1

    terms = learned_terms({"a": a, "plan": plan, "t": t, "y": t + 4 * tier + rng.normal(size=1_000)})

    found = next(term for term in terms if isinstance(term, Along) and is_jump(term))
    assert list(map(str, found.index.terms)) == ["a", "plan = plus"]
    assert (found.index.weights[1], found.shape.cut) == pytest.approx((1, 0.5), abs=0.05)


def spenders(rows, seed):
    """Most have spent nothing, and a few a great deal. The rule takes in those who spent and visited."""
    rng = np.random.default_rng(seed)
    spend, visits = rng.lognormal(0, 1.5, rows) * (rng.random(rows) < 0.12), rng.poisson(1, rows)
    table = pd.DataFrame({"spend": spend, "visits": visits, "age": rng.uniform(18, 80, rows)})
    return table, (spend > 0.2) & (visits >= 1), rng


@pytest.mark.parametrize("rows", [300, 1_000])
def test_a_treatment_given_by_a_rule_on_two_numbers_is_refused(rows):
    for seed in range(10):
        table, rule, rng = spenders(rows, seed)

        with pytest.raises(Refusal) as refusal:
            estimate("psm", table.assign(t=rule, y=4 * rule + rng.normal(size=rows)))

        assert {"spend", "visits"} <= set(refusal.value.findings[0].nodes)


def test_a_rule_that_few_rows_meet_is_found_in_a_short_table():
    for seed in range(10):
        table, rule, rng = spenders(500, seed)
        t = rng.logistic(size=500) < 1.5 * rule - 0.7

        found = estimate("aipw", table.assign(t=t, y=t + 6 * rule + rng.normal(size=500)))

        assert abs(found.effect - 1) < 3 * found.se < 0.4


def test_a_trait_of_whole_clusters_is_not_carved_up_to_fit_them():
    rng = np.random.default_rng(4)
    store = np.repeat(np.arange(40), 60)
    wealth, mood, coin = rng.normal(size=(3, 40))[:, store]
    table = {"wealth": wealth, "store": store, "t": coin > 0, "y": wealth + mood + rng.normal(size=2_400)}

    assert estimate("aipw", table, cluster="store").details["terms"] == []


@pytest.fixture(scope="module")
def mixed():
    rng, n = np.random.default_rng(5), 1_500
    a, spend = rng.normal(size=n), rng.lognormal(size=n) * (rng.random(n) < 0.4)
    plan, town, visits = rng.choice(3, n, p=[0.5, 0.3, 0.2]), rng.integers(0, 20, n), rng.integers(0, 6, n)
    b = rng.uniform(-2, 2, n)
    drive = (plan == 1) * a + (spend > 0) + (visits == 3) + a**2 / 3 + town / 20 + 4 * (a + b > 0.5) - 3
    t = rng.random(n) < 1 / (1 + np.exp(-0.6 * drive))
    columns = {
        "a": a,
        "b": b,
        "spend": spend,
        "visits": visits,
        "plan": plan,
        "town": town,
        "store": np.arange(n) % 60,
    }
    return pd.DataFrame({**columns, "t": t, "y": t + 2 * drive + rng.normal(size=n)})


def numbers(table, estimand, cluster, **options):
    made = study(
        table if cluster else table.drop(columns="store"),
        estimand,
        categories=["plan", "town"],
        cluster=cluster,
        **options,
    )
    found = [run(method, made) for method in METHODS]
    terms = found[0].details["terms"]
    assert len(terms) >= 3 and any(term.startswith("a weighted sum of a") for term in terms)
    return np.array([(estimate.effect, estimate.se, estimate.low) for estimate in found])


@pytest.mark.parametrize(("estimand", "cluster"), [("att", None), ("ate", None), ("att", "store")])
def test_order_blocks_units_and_labels_change_nothing(mixed, estimand, cluster):
    known = numbers(mixed, estimand, cluster)
    recoded = mixed.assign(
        a=32 - 1.8 * mixed.a,
        spend=mixed.spend * 1e-6,
        visits=mixed.visits + 1e9,
        plan=(mixed.plan + 1) % 3,
        town=19 - mixed.town,
    )

    cut = numbers(mixed.sort_values("town"), estimand, cluster, cuts=[0, 1, 200, 200, 1_100])

    assert cut == pytest.approx(known, rel=1e-9)
    assert numbers(recoded.assign(y=mixed.y * 100), estimand, cluster) == pytest.approx(100 * known, rel=1e-6)
