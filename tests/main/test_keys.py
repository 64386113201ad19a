"""A column that the graph leaves out can show that rows were treated together."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import dagkit

GRAPH = "treatment: variant; outcome: spend; variant -> spend"
MODEL = dagkit.parse(GRAPH)


def visits(key="customer_id", units=600, rows=3_000, seed=0):
    """A trial by unit, with a row for each visit, and no effect."""
    rng = np.random.default_rng(seed)
    who = rng.integers(units, size=rows)
    variant, habit = rng.permutation(units) % 2, rng.normal(size=units)
    columns = {"visit": np.arange(rows), "variant": variant[who], "spend": habit[who] + rng.normal(size=rows)}
    return pd.DataFrame(columns | {key: np.char.add("u", who.astype(str))})


@pytest.mark.parametrize(
    ("key", "units"), [("Customer ID", 600), ("user_pseudo_id", 600), ("Store", 12), ("date", 40)]
)
def test_a_trial_by_unit_gets_the_interval_of_its_declared_clusters(key, units, tmp_path):
    table = visits(key, units)
    table.to_csv(tmp_path / "visits.csv", index=False)
    declared = dagkit.estimate(dagkit.parse(f'{GRAPH}; cluster: "{key}"'), table).headline

    for data in (table, table.sort_values("variant"), tmp_path / "visits.csv", dd.from_pandas(table, 3)):
        found = dagkit.estimate(MODEL, data)

        assert (found.headline.low, found.headline.high) == pytest.approx((declared.low, declared.high))
        assert f"same `{key}`" in next(f.message for f in found.findings if f.code == "dependent-rows")


@pytest.mark.parametrize("crossed", [0, 0.15])
def test_its_intervals_cover_the_truth(crossed):
    covered = []
    for seed in range(100):
        table = visits(units=100, seed=seed)
        table["variant"] ^= np.random.default_rng(seed).random(len(table)) < crossed
        found = dagkit.estimate(MODEL, table, "naive").headline
        covered.append(found.low < 0 < found.high)

    assert np.mean(covered) > 0.88  # by rows, about half would


def test_one_treated_city_is_refused_but_a_word_for_no_city_is_not():
    table = visits("city", 20)

    with pytest.raises(dagkit.Refusal, match="lies in a single `city`"):
        dagkit.estimate(MODEL, table.assign(variant=table.city == "u3"))
    assert dagkit.estimate(MODEL, table.assign(city=table.city.where(table.variant == 1, "none")))


def test_a_code_that_varies_within_clusters_is_still_taken_as_labels():
    rng, table = np.random.default_rng(5), visits("date", 60)
    place = rng.integers(40, size=len(table))
    pull = rng.normal(size=40)[place]
    table["variant"] = rng.logistic(size=len(table)) < 3 * table.variant - 1.5 + pull
    table = table.assign(area=rng.choice(9_999, 40, replace=False)[place], spend=table.spend + 3 * pull)

    found = dagkit.estimate(dagkit.parse(f"{GRAPH}; area -> variant, spend"), table)

    assert {"dependent-rows", "number-as-label"} <= {finding.code for finding in found.findings}


def test_the_widest_unit_that_was_treated_whole_is_the_cluster():
    table = visits("store", 20)
    table["customer"] = table.store + "-" + (table.visit % 30).astype(str)
    table["country"] = table.visit % 3

    assert dagkit.estimate(MODEL, table).details["clusters"] == 20


def test_visits_with_no_key_are_kept_and_stand_alone():
    table = visits()
    table.loc[::3, "customer_id"] = None

    found = dagkit.estimate(MODEL, table)

    assert (found.rows_used, found.details["clusters"]) == (3_000, table.customer_id.nunique() + 1_000)


def test_an_instrument_may_be_what_went_by_unit():
    table = visits("city", 40).rename(columns={"variant": "offer"})
    table["variant"] = (table.offer + table.visit % 3 > 1).astype(int)

    found = dagkit.estimate(dagkit.parse(f"{GRAPH}; offer -> variant <-> spend"), table)

    assert found.details["clusters"] == 40


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.assign(variant=table.visit % 2).sort_values("variant"),
        lambda table: table.assign(customer_id=table.visit),
        lambda table: table.rename(columns={"customer_id": "campaign_id"}),
        lambda table: table.assign(customer_id=table.variant),
        lambda table: table.assign(customer_id=[[1, 2]] * len(table)),
        lambda table: table.assign(customer_id="1.2E+15"),
    ],
)
def test_other_columns_change_nothing(change):
    table = change(visits())

    found, plain = (dagkit.estimate(MODEL, data) for data in (table, table[["variant", "spend"]]))

    assert found.headline.se == plain.headline.se and found.details["clusters"] is None


def test_repeats_are_seen_far_apart_in_a_long_file(tmp_path):
    visits(units=60_000, rows=120_000).to_csv(tmp_path / "visits.csv", index=False)

    assert dagkit.estimate(MODEL, tmp_path / "visits.csv", "naive").details["clusters"] > 50_000


def test_repeated_customers_do_not_contradict_a_true_graph_or_hide_a_false_one():
    model = dagkit.parse(f"{GRAPH}; habit -> spend")
    for seed in range(8):
        table = visits(units=150, rows=6_000, seed=seed)
        table["habit"] = table.groupby("customer_id").visit.transform("min") % 11

        assert dagkit.check(model, data=table).ok
        assert not dagkit.check(model, data=table.assign(habit=table.habit + 6 * table.variant)).ok
